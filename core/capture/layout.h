// What reading and writing captures share. docs/formats.md describes the file.
#pragma once

#include "core/model/model.h"

namespace ql {

constexpr int kCaptureVersion = 1;

struct CapturedFeed {
    uint64_t index;  // in the whole set of samples
    std::string source, hash;
};

struct CaptureHeader {
    std::string model, modelHash, recipe, device;
    bool isRandom = false;
    std::vector<CapturedFeed> feeds;
};

/// Where each tensor's group is: /tensors/<name>, or /scopes/<owner>/tensors/<name>.
IdVector<TensorId, std::string> groupPaths(const Model& model);

}  // namespace ql
