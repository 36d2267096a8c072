// Definitions shared by the capture reader and writer. docs/formats.md describes the file format.
#pragma once

#include "core/model/model.h"

namespace ql {

constexpr int kCaptureVersion = 1;

struct CapturedFeed {
    uint64_t index;  // the feed's position in the whole set of samples
    std::string source, hash;
};

struct CaptureHeader {
    std::string model, modelHash, recipe, device;
    bool isRandom = false;
    std::vector<CapturedFeed> feeds;
};

/// Returns the path of each tensor's HDF5 group: /tensors/<name> in the main graph, and /scopes/<owner>/tensors/<name>
/// in a subgraph.
IdVector<TensorId, std::string> groupPaths(const Model& model);

}  // namespace ql
