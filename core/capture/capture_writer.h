#pragma once

#include "core/capture/layout.h"
#include "core/quant/statistics/records.h"
#include "core/support/files.h"

namespace ql {

/// Writes a capture file atomically. The complete file appears at commit(); until then, any existing file at the path
/// is untouched.
class CaptureWriter {
public:
    CaptureWriter(Path path, ModelPtr model, CaptureHeader header);
    ~CaptureWriter();

    /// Starts a feed. If commit() is called before endFeed(), the values stored for this feed are discarded.
    void beginFeed(CapturedFeed feed) { feed_ = std::move(feed); }
    /// Stores the tensor's value for the current feed. For a tensor in a subgraph, call this once for each iteration.
    void keep(TensorId tensor, const Tensor& value);
    void endFeed();

    /// The free space on the disk that holds the file.
    uint64_t freeBytes() const;
    /// Writes the statistics of each recorded tensor, and finishes the file. For a tensor that was folded away, writes
    /// the name of the tensor that took its place. With `keepsExistingFile`, a file that is already at the path stays,
    /// and the new one is saved beside it as NAME.partial.h5. Returns the path that was written.
    Path commit(const Records& records, const std::map<TensorId, std::string>& foldedInto,
                bool keepsExistingFile = false);

private:
    struct File;
    std::string samplePath(TensorId id) const;

    Path path_;
    ModelPtr model_;
    CaptureHeader header_;
    IdVector<TensorId, std::string> paths_;
    std::unique_ptr<File> file_;
    CapturedFeed feed_{};
    std::map<TensorId, int> kept_;  // how many values of each tensor are stored for the current feed
};

}  // namespace ql
