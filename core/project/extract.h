#pragma once

#include "core/model/excerpt.h"
#include "core/project/project.h"

namespace ql {

struct Extracted {
    Path folder;
    size_t nodes = 0, feeds = 0;
    std::vector<std::string> inputs, outputs;
    uint64_t bytes = 0;  // of the model
};

/// Fills a folder with the excerpt as `model.onnx`. If the project has samples, `samples/` gets the values that the
/// excerpt's inputs have in the whole model, and `outputs/` those of its outputs. The folder appears whole or not at
/// all, and replaces only an earlier one of its kind.
Extracted extract(const Project& project, const Excerpt& excerpt, const Path& folder, const Progress& progress);

}  // namespace ql
