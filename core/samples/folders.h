// What a path given as samples holds.
#pragma once

#include "core/samples/file_list.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// These three go by the ending alone.
bool holdsPicture(const Path& path);
bool holdsSound(const Path& path);
bool holdsTable(const Path& path);

/// The .npz and .npy files and the test_data_set_N folders directly in a folder.
FileList feedFilesIn(const Path& folder);

struct Media {
    FileList pictures, sounds;
};

/// The files in a folder and below it, but for hidden ones; or the one that is named. None for a folder of feeds. A
/// picture is known by its content, whatever its ending. A file with a picture's ending counts too, so that damage is
/// reported.
Media mediaAt(const Path& source, const Progress& progress = {});

}  // namespace ql
