#pragma once

#include "core/capture/layout.h"
#include "core/quant/statistics/records.h"
#include "core/support/files.h"

namespace ql {

/// The file appears at commit, whole; until then an earlier one is untouched.
class CaptureWriter {
public:
    CaptureWriter(Path path, ModelPtr model, CaptureHeader header);
    ~CaptureWriter();

    /// What is kept of a feed that never ends is dropped.
    void beginFeed(CapturedFeed feed) { feed_ = std::move(feed); }
    void keep(TensorId tensor, const Tensor& value);
    void endFeed();

    uint64_t freeBytes() const;
    /// Writes each recorded tensor, and for each that was folded away, the name of the one that took its place.
    /// With `sparesEarlier`, a file that is already at the path stays, and this one becomes NAME.partial.h5 beside it.
    /// Returns the path that it took.
    Path commit(const Records& records, const std::map<TensorId, std::string>& foldedInto, bool sparesEarlier = false);

private:
    struct File;
    std::string samplePath(TensorId id) const;

    Path path_;
    ModelPtr model_;
    CaptureHeader header_;
    IdVector<TensorId, std::string> paths_;
    std::unique_ptr<File> file_;
    CapturedFeed feed_{};
    std::map<TensorId, int> kept_;  // how often, in the current feed
};

}  // namespace ql
