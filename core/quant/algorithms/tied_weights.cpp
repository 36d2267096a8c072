// A table that is both looked up and multiplied by, as a language model's embedding and output head are.
#include "core/model/operators.h"
#include "core/quant/passes.h"
#include "kernels/movement.h"

namespace ql {
namespace {

bool isTransposeOf(const PassContext& context, const Weight& matrix, const Weight& other) {
    if (matrix.type() != other.type() || matrix.shape().size() != 2 ||
        other.shape() != Shape{matrix.shape()[1], matrix.shape()[0]})
        return false;
    if (other.transposeOf() == &matrix || matrix.transposeOf() == &other) return true;
    const auto compare = [&] {
        const auto agreeIn = [&](int64_t rows) {
            return Key().with(narrow(matrix.value(), 0, 0, rows)) ==
                   Key().with(transpose(narrow(other.value(), 1, 0, rows), {1, 0}));
        };
        return Tensor::scalar<int32_t>(agreeIn(1) && agreeIn(matrix.shape()[0]) ? 1 : 0);
    };
    return context.engine.store->get(matrix.key().with("is the transpose of").with(other.key()), compare)
               .item<int32_t>() != 0;
}

bool multipliesBy(const PassContext& context, const Node& product, const Weight& table) {
    const Weight* weight = product.isAny({"MatMul", "Gemm"}) ? context.model.weightOf(product.input(1)) : nullptr;
    if (weight == nullptr) return false;
    if (!product.flag("transB")) return isTransposeOf(context, table, *weight);
    return weight->shape() == table.shape() && weight->key() == table.key();
}

/// The stored tensor that a DQ, or a Cast and perhaps a Mul by its scales, widens to this one.
TensorId storedFor(const Model& model, TensorId id) {
    const auto widens = [&](const Node& node) {
        return onlyConverts(model, node) || (node.isAny({"Cast", "Mul"}) && node.origin.valid());
    };
    while (!model[id].weight && model[id].producer.valid() && widens(model[model[id].producer]))
        id = model[model[id].producer].input(0);
    return id;
}

}  // namespace

void findTiedWeights(PassContext& context) {
    const Model& model = context.model;
    std::vector<NodeId> nodes = liveNodes(model);
    std::erase_if(nodes, [&](NodeId id) {
        const bool isStoredInBytes = isConvOrMatMul(model[id]) && context.storageOf(id) == Precision::W8;
        return (context.precisionOf(id) == Precision::Fp32 && !isStoredInBytes) ||
               (!context.recovers() && !isWeightOnly(context.precisionOf(id)));
    });
    for (const NodeId id : nodes) {
        if (!isEmbedding(model, model[id])) continue;
        const Weight& table = *model.weightOf(model[id].input(0));
        // Each branch of a merged decoder has a table and a head of its own.
        for (const NodeId other : nodes)
            if ((!context.ties.contains(id) ||
                 (model[other].graph == model[id].graph && model[context.ties[id]].graph != model[id].graph)) &&
                multipliesBy(context, model[other], table))
                context.ties[id] = other;
    }
}

void shareTiedWeights(PassContext& context) {
    Model& model = context.model;
    for (const auto& [embedding, product] : context.ties) {
        if (isWeightOnly(context.precisionOf(embedding)) || isWeightOnly(context.precisionOf(product))) continue;
        const TensorId table = storedFor(model, model[embedding].input(0));
        const TensorId copy = storedFor(model, model[product].input(1));
        if (!model[table].weight || !model[copy].weight) continue;
        if (table != copy) {
            const bool isVisible = model[table].graph == kMainGraph || model[table].graph == model[copy].graph;
            if (!isVisible || !isTransposeOf(context, *model[table].weight, *model[copy].weight)) continue;
            model[copy].weight = nullptr;
            std::erase(model[model[copy].graph].initializers, copy);
            context.editor.addNode("Transpose", {table}, copy, product, {{"perm", Shape{1, 0}}});
        }
        context.result.recoveries[embedding].push_back({Algorithm::TiedWeights});
    }
}

}  // namespace ql
