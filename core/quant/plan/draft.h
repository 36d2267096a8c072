#pragma once

#include "core/engine/session.h"
#include "core/model/editor.h"
#include "core/model/operators.h"
#include "core/model/topology.h"
#include "core/quant/graph/fused_groups.h"
#include "core/quant/plan/plan.h"

namespace ql {

/// A Plan while it is being made, with the working state that the stages of the quantizer hand on to each other.
///
/// `plan.model` starts as the source's canonical graph. Until the plan is emitted, `plan.decisions` covers every node
/// of that graph, including those that inlining added.
class Draft {
public:
    /// `calibration` may be null. It and `runner` must outlive the draft.
    Draft(const ModelPtr& source, const Recipe& recipe, const Records* calibration, const Engine& runner);
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;

    /// Returns the precision that the node computes in. A node that a pass added has the precision of its Node::origin.
    /// An integer LSTM counts as FP32, since it quantizes inside its own kernel.
    Precision precisionOf(NodeId id) const;
    /// Returns the node's fully resolved format. An added node has the format of its origin. Unlike precisionOf(), this
    /// reports an integer LSTM's integer format.
    Format formatOf(NodeId id) const {
        return plan.decisions[plan.decisions.has(id) ? id : model[id].origin].formatIn(plan.recipe);
    }
    bool isIntegerLstm(NodeId id) const;
    /// Returns the node's Decision::storage, or FP32 for a node that a pass added.
    Precision storageOf(NodeId id) const {
        return plan.decisions.has(id) ? plan.decisions[id].storage : Precision::Fp32;
    }
    const TargetRules& target() const { return plan.recipe.targetRules(); }
    /// Whether the recipe enables accuracy recovery.
    bool recovers() const { return plan.recipe.recovery != Recovery::None; }
    /// Whether the target's kernel for blockwise weights of this bit width quantizes the layer's input to int8.
    bool roundsBlockInput(int bits) const;

    /// Returns the weight that `make` computes, cached in the engine's store. `key` must identify everything that
    /// `make` reads.
    WeightPtr derive(const Key& key, const std::function<Tensor()>& make) const;
    /// Returns the transpose of a matrix, which is computed when its value is first read.
    WeightPtr transposed(const WeightPtr& matrix) const;

    /// Returns the static quantizer that `reader` applies to its input `id`, or null if that input has none.
    const Quantizer* quantizerFor(NodeId reader, TensorId id) const;
    /// Whether a Q and DQ follow the tensor's producer, so that every reader gets quantized values.
    bool isQuantizedByProducer(TensorId id) const;
    /// Returns the indices of the inputs that `head`, the first node of a fused group, reads quantized on this target.
    std::vector<size_t> roundedInputs(NodeId head) const;

    /// Changes the precision of the node's whole fused group. FP32 stands for the precision that it has in the source.
    void overrule(NodeId id, Precision precision, const std::string& note);
    /// Adds an initializer. A graph holds each weight once, however many nodes ask for it.
    TensorId addWeight(const std::string& name, const WeightPtr& weight, GraphId graph = kMainGraph);
    Editor& editor() { return editor_ ? *editor_ : editor_.emplace(model); }

    Plan plan;
    Model& model = plan.model;
    Model original;  // the source with its prefix stripped, which is the result if no node changes
    /// The canonical graph before any pass changed it. It is nullopt if no node changes its precision.
    std::optional<Model> canonical;
    const Records* records;
    const Engine& engine;
    FusedGroups groups;
    bool fitsToSamples = false;  // the integer layers take their weights from the solver
    /// Tied weights: maps an embedding's Gather to the MatMul or Gemm that multiplies by the same table.
    std::map<NodeId, NodeId> ties;
    std::map<TensorId, Statistics> rescaledStatistics;  // of the tensors that smoothing added or rescaled
    /// Quantizers for readers that need a tensor in another type than its entry in `plan.quantizers`, by tensor and
    /// type.
    std::map<std::pair<TensorId, DType>, Quantizer> secondQuantizers;

private:
    std::optional<Editor> editor_;  // made on first use, since it indexes every name
    std::map<std::pair<Key, GraphId>, TensorId> addedWeights_;
    BlockInput blockInput_;  // the recipe's, with Auto resolved for this model
};

}  // namespace ql
