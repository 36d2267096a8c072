#include "app/gui/workspace.h"

#include <QDateTime>
#include <QStandardPaths>

#include "app/gui/places.h"
#include "views/snapshot.h"

namespace ql {
namespace {

constexpr const char* kLock = "lock";
constexpr const char* kBackup = "unsaved.json";

/// Empty if it cannot be saved.
QString rescue(const QFileInfo& backup) {
    const QDir folder(QStandardPaths::writableLocation(QStandardPaths::AppDataLocation));
    try {
        const Recipe recipe = loadRecipe(nativePath(backup.filePath()));
        QString path = folder.filePath(QFileInfo(qt(recipe.data.model)).completeBaseName() + ".recovered-" +
                                       backup.lastModified().toString("yyyyMMdd-HHmmss-zzz") + ".json");
        folder.mkpath(".");
        saveRecipe(recipe, nativePath(path));
        return path;
    } catch (const std::exception&) {
        return {};
    }
}

}  // namespace

Workspace::Workspace() : folder_(cacheFolder() + "/run-XXXXXX"), lock_(folder_.filePath(kLock)) { lock_.tryLock(); }

Path Workspace::capture() const { return nativePath(folder_.filePath("capture.h5")); }
Path Workspace::backup() const { return nativePath(folder_.filePath(kBackup)); }

QStringList Workspace::salvage() {
    QStringList recipes;
    for (const QFileInfo& entry : QDir(cacheFolder()).entryInfoList({"run-??????"}, QDir::Dirs | QDir::NoSymLinks)) {
        QDir folder(entry.filePath());
        QLockFile lock(folder.filePath(kLock));
        lock.setStaleLockTime(0);  // only its owner's death frees it, not its age
        if (!folder.exists(kLock) || !lock.tryLock()) continue;
        if (folder.exists(kBackup)) {
            const QString saved = rescue(QFileInfo(folder.filePath(kBackup)));
            recipes << (saved.isEmpty() ? folder.filePath(kBackup) : saved);
            if (saved.isEmpty()) continue;
        }
        lock.unlock();
        folder.removeRecursively();
    }
    return recipes;
}

}  // namespace ql
