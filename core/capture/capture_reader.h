#pragma once

#include "core/capture/layout.h"
#include "core/quant/statistics/records.h"
#include "core/support/files.h"

namespace ql {

/// Reads a capture file. A reader must be created, used and destroyed on the thread that owns HDF5.
class CaptureReader {
public:
    /// Opens the file. Tensor ids refer to `model`, which must be the model that was captured. If `model` is null, they
    /// refer to model(), which is normally the graph stored in the capture, without its large weights.
    explicit CaptureReader(Path path, ModelPtr model = {});
    ~CaptureReader();

    const Path& path() const { return path_; }
    const CaptureHeader& header() const { return header_; }
    const ModelPtr& model() const { return model_; }
    bool isOf(const Model& model) const;
    bool isQuantized() const;
    /// Looks for the captured model at its recorded path and beside the capture file, and loads it. Returns null if the
    /// model is not found or has changed.
    ModelPtr findModel() const;

    Records records() const;
    /// Maps each tensor that quantizing folded away to the name of the tensor that took its place.
    std::map<TensorId, std::string> foldedInto() const;
    /// Whether the file stores the tensor's values for this feed.
    bool keeps(TensorId tensor, uint64_t feed) const;
    /// Returns the tensor's stored values for one feed: one tensor in the main graph, or one for each iteration in a
    /// subgraph. The result is empty if the feed's values were not stored.
    std::vector<Tensor> values(TensorId tensor, uint64_t feed) const;

private:
    struct File;

    Path path_;
    ModelPtr model_;
    std::unique_ptr<File> file_;
    CaptureHeader header_;
    IdVector<TensorId, std::string> paths_;
};

/// Whether an HDF5 file is marked as a capture. Throws if the file cannot be read.
bool isCapture(const Path& path);

/// Reads the records of a capture file. Throws unless it is a capture of exactly this model, without quantization.
Records readRecords(const Path& path, const ModelPtr& model);

}  // namespace ql
