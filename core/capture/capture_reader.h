#pragma once

#include "core/capture/layout.h"
#include "core/quant/statistics/records.h"
#include "core/support/files.h"

namespace ql {

/// An open capture. Make, use and drop it on the thread that owns HDF5.
class CaptureReader {
public:
    /// Ids are those of `model`, which must be the one that was captured. Without one, they are those of the capture's
    /// own graph, which has no weights.
    explicit CaptureReader(Path path, ModelPtr model = {});
    ~CaptureReader();

    const Path& path() const { return path_; }
    const CaptureHeader& header() const { return header_; }
    const ModelPtr& model() const { return model_; }
    bool isOf(const Model& model) const;
    bool isQuantized() const;
    /// The captured model, if it is unchanged, and still where it was or beside the capture.
    ModelPtr findModel() const;

    Records records() const;
    std::map<TensorId, std::string> foldedInto() const;
    bool keeps(TensorId tensor, uint64_t feed) const;
    /// One for each iteration; none if the feed was not kept.
    std::vector<Tensor> values(TensorId tensor, uint64_t feed) const;

private:
    struct File;

    Path path_;
    ModelPtr model_;
    std::unique_ptr<File> file_;
    CaptureHeader header_;
    IdVector<TensorId, std::string> paths_;
};

/// The records of an FP32 capture of this very model.
Records readRecords(const Path& path, const ModelPtr& model);

}  // namespace ql
