// The passes of quantizeModel(), and what they share.
#pragma once

#include "core/model/editor.h"
#include "core/quant/pipeline.h"
#include "core/quant/scheme/fused_groups.h"
#include "core/quant/targets/target.h"

namespace ql {

struct PassContext {
    Plan& result;
    Model& model;
    Editor editor;
    const Records* records;
    const Engine& engine;
    FusedGroups groups;
    IdVector<NodeId, Decision> decisions;
    Progress progress;
    Solving solving = Solving::Now;

    /// A node that a pass made has the precision of the one that it was made for.
    /// An integer LSTM counts as FP32, since it rounds inside its kernel.
    Precision precisionOf(NodeId id) const;
    bool isIntegerLstm(NodeId id) const;
    Precision storageOf(NodeId id) const { return decisions.has(id) ? decisions[id].storage : Precision::Fp32; }
    const TargetRules& target() const { return result.recipe.targetRules(); }

    bool recovers() const { return result.recipe.recovery != Recovery::None; }

    /// A weight made from others, through the store. `key` covers all that `make` reads.
    WeightPtr derive(const Key& key, const std::function<Tensor()>& make) const;

    /// It is made when its value is first needed.
    WeightPtr transposed(const WeightPtr& matrix) const;

    /// How the node's precision rounds a tensor that it reads; null if that stays in float.
    const Quantizer* quantizerFor(NodeId reader, TensorId id) const;
    /// The inputs of a group's head that it reads quantized.
    std::vector<size_t> roundedInputs(NodeId head) const;
    /// For the node's whole group. FP32 stands for what the node has in the source.
    void overrule(NodeId id, Precision precision, const std::string& note);

    /// The graph holds it once, however many nodes ask.
    TensorId addWeight(const std::string& name, const WeightPtr& weight, GraphId graph = kMainGraph);
    std::map<std::pair<Key, GraphId>, TensorId> addedWeights;

    std::map<TensorId, Statistics> rescaledStatistics;                 // of the tensors that recovery made or changed
    std::map<std::pair<TensorId, DType>, Quantizer> secondQuantizers;  // for readers in another format than the plan's
    std::map<NodeId, NodeId> ties;  // for an embedding, the product that multiplies by its table
};

/// Leaves the products of two activations in FP32, where they cost more accuracy than they buy.
void weighActivationProducts(PassContext& context);

/// Leaves the layers that ruin the model's output as they are in the source; or with a `trial`, those that it names.
void avoidRuin(PassContext& context, const Restraints* trial);

/// Chooses the range of each tensor that static INT8 quantizes.
void assignRanges(PassContext& context);

/// Gives the nodes being quantized their constants as plain weights, with BatchNormalization and Gemm's factors in
/// them.
void foldConstants(PassContext& context);

/// Rescales channels, and gives the layers the weights and biases that were fitted to the samples.
void recoverAccuracy(PassContext& context);

/// Chooses the ranges of the tensors that were rescaled, and of those that are read in two formats.
void completeRanges(PassContext& context);

/// Finds the products that multiply by an embedding's table, as a tied output head does.
void findTiedWeights(PassContext& context);

/// Rounds the weights and biases of the integer layers, where recovery has not.
void roundWeights(PassContext& context);

/// Gives each row of a dynamic matrix product its own scale, in a form that runtimes keep in integers.
void scalePerToken(PassContext& context);

/// Has a tied product read the table that was emitted, through a Transpose.
void shareTiedWeights(PassContext& context);

/// Gives 8 bits to the few layers that `w4` would harm the most, and a tied table as many as its product.
void widenSensitiveLayers(PassContext& context);

/// Has the layers whose activations stay in float read their rounded weights.
void emitWeightOnly(PassContext& context);

/// Adds the nodes that make floats of weights with a scale for each channel, and returns their result.
TensorId widenChannels(PassContext& context, NodeId reader, const std::string& name, const RoundedWeights& rounded);

/// Stores the weights of the nodes that have a Decision::storage.
void storeNarrowly(PassContext& context);

void emitIntegerLstms(PassContext& context);

/// Adds Q and DQ nodes.
void insertQuantizers(PassContext& context);

/// Adds Casts at the borders of 16-bit regions, and converts weights.
void insertCasts(PassContext& context);

}  // namespace ql
