#include "core/quant/solve/scale_path.h"

#include "core/model/operators.h"

namespace ql {
namespace {

class ScalePathFinder {
public:
    ScalePathFinder(const Model& model, const Uses& uses, const LayerMatrix& reader, GraphId graph)
        : model_(model),
          uses_(uses),
          graph_(graph),
          channels_(reader.channels()),
          trailing_(std::ssize(reader.shape) - 2) {}

    /// Extends `path` upstream from the tensor `id`. `isLinear` says whether a shift of this tensor reaches the layer's
    /// input unchanged.
    std::optional<ScalePath> from(TensorId id, ScalePath path, bool isLinear) const {
        constexpr size_t kLongest = 8;
        const NodeId producer = model_[id].producer;
        if (!producer.valid() || model_[id].graph != graph_ || uses_.isOutput[id] || path.tensors.size() == kLongest ||
            model_[producer].output() != id || (!path.tensors.empty() && valueReaders(model_, uses_, id).size() != 1))
            return std::nullopt;
        path.tensors.push_back(id);
        const Node& node = model_[producer];
        if (const std::optional<Bounds> bounds = clipBounds(model_, node)) {
            if (bounds->low != 0 || (bounds->high != HUGE_VALF && path.tensors.size() > 1)) return std::nullopt;
            path.ceiling = std::min(path.ceiling, bounds->high);
            return from(node.input(0), path, false);
        }
        if (node.is("LeakyRelu") || (node.is("MaxPool") && node.outputs.size() == 1))
            return from(node.input(0), path, false);
        // The last axis has the same length at both ends of the path, so reshaping keeps each channel in its place.
        if (node.is("Identity") || (trailing_ == 0 && node.isAny({"Reshape", "Flatten", "Squeeze", "Unsqueeze"})))
            return from(node.input(0), path, isLinear);
        if (node.isAny({"Add", "Mul"}) && node.inputs.size() == 2) return throughArithmetic(producer, path, isLinear);
        return isConvOrMatMul(node) ? intoLayer(producer, path) : intoNorm(producer, path, isLinear);
    }

private:
    bool isVector(TensorId id) const {
        const Weight* weight = model_.weightOf(id);
        return weight != nullptr && weight->type() == DType::Float32 && weight->shape() == Shape{channels_};
    }

    bool broadcastsByChannel(TensorId id) const {
        const Weight* weight = model_.weightOf(id);
        return weight != nullptr && weight->type() == DType::Float32 && weight->size() == channels_ &&
               std::ssize(weight->shape()) > trailing_ &&
               weight->shape()[weight->shape().size() - 1 - trailing_] == channels_;
    }

    std::optional<ScalePath> throughArithmetic(NodeId id, ScalePath path, bool isLinear) const {
        const Node& node = model_[id];
        for (const size_t slot : {1, 0}) {
            if (!broadcastsByChannel(node.input(slot))) continue;
            path.operands.emplace_back(id, slot);
            if (node.is("Mul")) return path;
            if (isLinear) std::tie(path.shift, path.shifted) = std::pair(path.operands.back(), path.tensors.size());
            return from(node.input(1 - slot), path, false);
        }
        // In a Mul of two activations, such as a gate, either factor can take the scale.
        for (size_t slot = 0; slot < 2 && node.is("Mul"); ++slot)
            if (std::optional<ScalePath> found = from(node.input(slot), path, false)) return found;
        return std::nullopt;
    }

    std::optional<ScalePath> intoLayer(NodeId id, ScalePath path) const {
        const Node& node = model_[id];
        if (!LayerMatrix::fits(model_, node)) return std::nullopt;
        const LayerMatrix layout(model_, node);
        if (layout.columns != channels_ || std::ssize(layout.shape) - 2 != trailing_ ||
            (node.input(2).valid() && !isVector(node.input(2))))
            return std::nullopt;
        if (node.input(2).valid()) path.operands.emplace_back(id, 2);
        path.upstreamLayer = id;
        return path;
    }

    std::optional<ScalePath> intoNorm(NodeId id, ScalePath path, bool isLinear) const {
        const Node& node = model_[id];
        if (node.domain == "com.microsoft" && node.op == "SkipSimplifiedLayerNormalization" && trailing_ == 0 &&
            isVector(node.input(2))) {
            path.operands.emplace_back(id, 2);
            return path;
        }
        const bool isAlongChannels =
            node.is("BatchNormalization")
                ? isInference(node) && model_[node.output()].type.rank() == trailing_ + 2
                : node.isAny({"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"}) &&
                      trailing_ == 0;
        if (!isAlongChannels || !isVector(node.input(1)) || (node.input(2).valid() && !isVector(node.input(2))))
            return std::nullopt;
        path.operands.emplace_back(id, 1);
        if (node.input(2).valid()) path.operands.emplace_back(id, 2);
        if (isLinear && node.isAny({"BatchNormalization", "LayerNormalization"}))
            std::tie(path.shift, path.shifted) = std::pair(ScalePath::Slot(id, 2), path.tensors.size());
        return path;
    }

    const Model& model_;
    const Uses& uses_;
    GraphId graph_;
    int64_t channels_, trailing_;  // `trailing_` counts the axes after the channel axis
};

}  // namespace

std::optional<ScalePath> findScalePath(const Model& model, const Uses& uses, TensorId input,
                                       const LayerMatrix& reader) {
    return ScalePathFinder(model, uses, reader, model[input].graph).from(input, {}, true);
}

std::vector<NodeId> valueReaders(const Model& model, const Uses& uses, TensorId id) {
    std::vector<NodeId> readers = uses.readers[id];
    std::erase_if(readers, [&](NodeId reader) { return model[reader].isAny({"Shape", "Size"}); });
    return readers;
}

}  // namespace ql
