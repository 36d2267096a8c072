#pragma once

#include "core/model/model.h"
#include "core/support/files.h"

namespace ql {

/// A folder of 0000.npz, …, which appears whole or not at all. It replaces only an earlier one of its kind.
class FeedFolder {
public:
    explicit FeedFolder(const Path& folder);

    /// The next file, with each value under its tensor's name.
    void add(const Model& model, const std::vector<TensorId>& tensors, const std::vector<Tensor>& values);
    void commit();

    /// Throws if the folder holds anything but such files, since it is replaced whole.
    static void refuseOtherContents(const Path& folder);

private:
    Path folder_;
    StagedOutput staged_;
    size_t count_ = 0;
};

}  // namespace ql
