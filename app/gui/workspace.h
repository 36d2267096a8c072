#pragma once

#include <QLockFile>
#include <QTemporaryDir>

#include "core/support/files.h"

namespace ql {

/// A document's own folder in the cache. It goes with the document; after a crash, the next window clears it.
class Workspace {
public:
    Workspace();

    Path capture() const;
    /// Where the recipe is kept while it has changes that are not saved.
    Path backup() const;

    /// Removes the folders whose window has died, and returns the recipes from them, saved among the user's data.
    static QStringList salvage();

private:
    QTemporaryDir folder_;
    QLockFile lock_;
};

}  // namespace ql
