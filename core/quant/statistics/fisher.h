// The Fisher information of a model's activations and weights: how much its outputs suffer from a small error in each.
// A loss is in the unit of Score::noise(): the KL divergence for tokens, and else the ratio of noise to signal.
#pragma once

#include "core/model/model.h"
#include "core/quant/statistics/activation_fisher.h"
#include "kernels/gptq.h"

namespace ql {

/// For a layer with weights, laid out as LayerMatrix says. An error e in the weight from input channel i to output
/// channel j costs inputs[i] × outputs[j] × e².
struct LayerFisher {
    std::vector<float> inputs;   // the mean square of each input channel, with the rows weighted by their gradient
    std::vector<float> outputs;  // the sum of the squared gradients of each output channel
    /// For a MatMul or Gemm, the squared length of each row's gradient, in each of the feeds of spreadOrder().
    std::vector<std::vector<float>> rows;
    /// Under recovery `best`, how the gradients of the output channels go together: the factors of their Gram matrices,
    /// for consecutive blocks of channels. All but the last are equally wide. It is empty if the rows are too few.
    std::vector<SortedFactor> outputBlocks;
};

struct Fisher {
    size_t feeds = 0;
    bool isOfTokens = false;
    std::map<TensorId, ActivationFisher> tensors;  // for a rounding that every reader of the tensor sees
    std::map<std::pair<NodeId, TensorId>, ActivationFisher> operands;  // for a rounding that only this layer sees
    std::map<NodeId, LayerFisher> layers;
    /// The nodes that no gradient passes, and that keep it from some layer. Those layers have no entries above.
    std::set<NodeId> blockers;

    /// Each of these is null if no gradient reached it.
    const ActivationFisher* find(TensorId id) const { return entryOf(tensors, id); }
    const ActivationFisher* find(NodeId layer, TensorId id) const { return entryOf(operands, std::pair(layer, id)); }
    const LayerFisher* find(NodeId layer) const { return entryOf(layers, layer); }

    /// Returns the gradients that a quantizer of the tensor meets, given the tensor's readers. Those are all of its
    /// gradient if the target rounds it where it is made, and else what comes through the layers that read it.
    std::optional<ActivationFisher> ofRounding(const Model& model, TensorId id,
                                               const std::vector<NodeId>& readers) const;

private:
    template <class K, class V>
    static const V* entryOf(const std::map<K, V>& entries, const K& key) {
        const auto found = entries.find(key);
        return found != entries.end() ? &found->second : nullptr;
    }
};

}  // namespace ql
