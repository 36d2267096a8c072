#pragma once
// How large a model's tensors and layers are when it runs.

#include "core/quant/statistics/records.h"

namespace ql {

struct ModelSizes {
    /// What the sizes rest on: the shapes that the file declares, a run on samples, or a run on one made-up feed
    /// whose sizes the user gave.
    enum class Basis : uint8_t { File, Samples, Dimensions };

    /// Each of these is for one feed. Where the feeds' shapes differ, it is their mean.
    struct Layer {
        int64_t parameters = 0;  // of the weights that it reads, even if other layers read them too
        double macs = 0;
        double activationBytes = 0;  // of its outputs
        /// False if the two figures above count an open size as 1, other than that of the batch.
        bool isKnown = true;
    };

    /// `records` is null for Basis::File, and otherwise has every activation.
    ModelSizes(const Model& model, const Records* records, Basis source);

    /// Returns a shape such as `1×(7–43)×768`, where an axis whose size varied has its least and its greatest. Without
    /// a run, it is the declared shape, in which the symbols that an exporter has numbered are reworded.
    std::string shapeText(const Model& model, TensorId id) const;
    /// Says what the totals are for, as in `at x 1×3×48×192`. It is empty if the file fixes every size.
    std::string basisText(const Model& model) const;

    Basis basis;
    size_t feeds = 0;
    IdVector<TensorId, ShapeRange> shapes;  // not seen for a tensor that no run has reached
    IdVector<NodeId, Layer> layers;
    double macs = 0;
    /// The most bytes that the main graph's activations take at once, if the nodes run one by one in the file's order.
    double peakActivationBytes = 0;

private:
    std::map<std::string, std::string> symbols_;  // a word for each numbered symbol whose meaning is known
};

constexpr std::array<std::string_view, 3> kSizeBasisNames{"file", "samples", "dimensions"};

}  // namespace ql
