#include "app/gui/places.h"

#include <QDir>
#include <QFileInfo>
#include <QSettings>
#include <QStandardPaths>

#include <QDirIterator>
#include "core/support/code_reference.h"
#include "views/snapshot.h"
#include "views/strings.h"

namespace ql {

QString cacheFolder() {
    const QString folder = QStandardPaths::writableLocation(QStandardPaths::CacheLocation);
    return QDir().mkpath(folder) && QFileInfo(folder).isWritable() ? folder : QDir::tempPath();
}

QString unpackSample() {
    const QString folder = cacheFolder() + "/resnet-sample";
    for (QDirIterator files(":/sample", QDir::Files, QDirIterator::Subdirectories); files.hasNext();) {
        QFile embedded(files.next());
        require(embedded.open(QIODevice::ReadOnly), "the sample is missing from this build");
        const std::string bytes = embedded.readAll().toStdString();
        const Path path = nativePath(folder + "/" + QDir(":/sample").relativeFilePath(embedded.fileName()));
        std::filesystem::create_directories(path.parent_path());
        if (!std::filesystem::exists(path) || readFile(path) != bytes) writeFile(path, bytes);
    }
    return folder;
}

QString libraryOf(Runtime runtime) { return QSettings().value(qt(nameOf(runtime))).toString(); }

void rememberLibrary(Runtime runtime, const QString& library) { QSettings().setValue(qt(nameOf(runtime)), library); }

QString chosenPython() { return QSettings().value("python").toString(); }

void rememberPython(const QString& python) { QSettings().setValue("python", python); }

Path absolutePath(const QString& source) {
    return nativePath(QFileInfo::exists(qt(fileOf(nativePath(source)))) ? QFileInfo(source).absoluteFilePath()
                                                                        : source);
}

}  // namespace ql
