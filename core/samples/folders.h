// Finds out which kinds of sample files a path holds.
#pragma once

#include "core/samples/file_list.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// These three functions look only at the file's extension.
bool holdsPicture(const Path& path);
bool holdsSound(const Path& path);
bool holdsTable(const Path& path);

/// Lists the .npz and .npy files and the test_data_set_N folders that lie directly in `folder`. Each is one feed.
FileList feedFilesIn(const Path& folder);

struct Media {
    FileList pictures, sounds;
};

/// Lists the pictures and sound clips at `source`, which is one file, or a folder that is searched recursively. Hidden
/// files are skipped. Both lists are empty for a folder of feeds (see feedFilesIn()).
///
/// A picture is recognised by its content, whatever its extension. A file with a picture's extension is listed too, so
/// that a damaged picture is reported and not silently skipped.
Media mediaAt(const Path& source, const Progress& progress = {});

}  // namespace ql
