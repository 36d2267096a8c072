// Reads the objects in pictures, from a COCO file or from a folder of YOLO's text files.
#pragma once

#include "core/samples/file_list.h"
#include "core/support/files.h"
#include "core/support/progress.h"
#include "core/task/annotations.h"

namespace ql {

struct PictureObjects {
    std::vector<TrueBox> boxes;
    /// The picture's size in the unit of the boxes. It is 0 if that unit is pixels, and the labels do not give the
    /// size.
    double width = 0, height = 0;
};

struct BoxLabels {
    std::vector<PictureObjects> pictures;  // one for each file
    std::vector<int64_t> categories;       // as in Annotations
};

/// Whether the labels are a .json file or a folder.
bool holdsBoxes(const Path& labels);

/// `files` are the pictures under `root`. COCO's categories take their numbers from `classNames` if that has them all.
BoxLabels readBoxLabels(const Path& labels, const Path& root, const FileList& files,
                        const std::vector<std::string>& classNames, const Progress& progress);

}  // namespace ql
