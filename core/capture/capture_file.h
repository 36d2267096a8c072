// The capture's HDF5 file, laid out as docs/formats.md describes. Only one thread may use HDF5.
#pragma once

#include "core/precision/lower.h"

namespace ql {

/// The file appears at commit, whole; until then an earlier one is untouched.
class CaptureWriter {
public:
    CaptureWriter(const Path& path, const Lowered& lowered, const std::vector<TensorId>& tensors,
                  const std::string& device);
    ~CaptureWriter();

    /// What is kept of a feed that never ends is dropped.
    void beginFeed(size_t index);
    void keep(TensorId tensor, const Tensor& value);
    void endFeed(const std::string& source, const Key& hash);

    uint64_t freeBytes() const;
    void commit(const Records& records);

private:
    class File;
    std::unique_ptr<File> file_;
};

/// The records of an FP32 capture of this very model.
Records readRecords(const Path& path, const Model& model);

}  // namespace ql
