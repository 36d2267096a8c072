// What a path given as samples holds, by the names' endings.
#pragma once

#include "core/samples/file_list.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

bool holdsPicture(const Path& path);
bool holdsSound(const Path& path);
bool holdsTable(const Path& path);

/// The .npz and .npy files and the test_data_set_N folders directly in a folder.
FileList feedFilesIn(const Path& folder);

struct Media {
    FileList pictures, sounds;
};

/// The files in a folder and below it, but for hidden ones; or the one that is named. None for a folder of feeds.
Media mediaAt(const Path& source, const Progress& progress = {});

}  // namespace ql
