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

    /// A node that a pass added has the precision of the node that it was added for. An integer LSTM counts as FP32,
    /// since it quantizes inside its own kernel.
    Precision precisionOf(NodeId id) const;
    /// The node's format with nothing left open, by the same rule, except that an integer LSTM has its own.
    Format formatOf(NodeId id) const {
        return plan.decisions[plan.decisions.has(id) ? id : model[id].origin].formatIn(plan.recipe);
    }
    bool isIntegerLstm(NodeId id) const;
    Precision storageOf(NodeId id) const {
        return plan.decisions.has(id) ? plan.decisions[id].storage : Precision::Fp32;
    }
    const TargetRules& target() const { return plan.recipe.targetRules(); }
    bool recovers() const { return plan.recipe.recovery != Recovery::None; }
    /// Whether the target's kernel for weights in blocks of so many bits rounds its input to int8.
    bool roundsBlockInput(int bits) const;

    /// Returns a weight that is computed from others, through the engine's store. `key` must cover all that `make`
    /// reads.
    WeightPtr derive(const Key& key, const std::function<Tensor()>& make) const;
    /// Returns the transpose of a matrix, which is computed when its value is first read.
    WeightPtr transposed(const WeightPtr& matrix) const;

    /// How `reader` quantizes one of its inputs; null if that input stays in float.
    const Quantizer* quantizerFor(NodeId reader, TensorId id) const;
    /// Whether the node that makes the tensor quantizes it, so that every reader gets quantized values.
    bool isQuantizedByProducer(TensorId id) const;
    /// The input slots that the first node of a fused group reads quantized.
    std::vector<size_t> roundedInputs(NodeId head) const;

    /// Changes the precision of the node's whole fused group. FP32 stands for the precision that it has in the source.
    void overrule(NodeId id, Precision precision, const std::string& note);
    /// Adds an initializer. A graph holds each weight once, however many nodes ask for it.
    TensorId addWeight(const std::string& name, const WeightPtr& weight, GraphId graph = kMainGraph);
    Editor& editor() { return editor_ ? *editor_ : editor_.emplace(model); }

    Plan plan;
    Model& model = plan.model;
    Model original;                  // the source with its prefix stripped, which is the result if no node changes
    std::optional<Model> canonical;  // the graph before any pass changed it; nothing if no node changes
    const Records* records;
    const Engine& engine;
    FusedGroups groups;
    bool fitsToSamples = false;     // the integer layers take their weights from the solver
    std::map<NodeId, NodeId> ties;  // for an embedding, the MatMul or Gemm that multiplies by its table
    std::map<TensorId, Statistics> rescaledStatistics;  // of the tensors that smoothing made or changed
    /// For readers that need a tensor in another type than the one in `plan.quantizers`.
    std::map<std::pair<TensorId, DType>, Quantizer> secondQuantizers;

private:
    std::optional<Editor> editor_;  // made on first use, since it indexes every name
    std::map<std::pair<Key, GraphId>, TensorId> addedWeights_;
    BlockInput blockInput_;  // the recipe's, with Auto resolved for this model
};

}  // namespace ql
