#include "core/quant/decide/tied_weights.h"
#include "core/model/operators.h"
#include "kernels/movement.h"

namespace ql {
namespace {

bool multipliesBy(const Draft& draft, const Node& layer, const Weight& table) {
    const Weight* weight = layer.isAny({"MatMul", "Gemm"}) ? draft.model.weightOf(layer.input(1)) : nullptr;
    if (weight == nullptr) return false;
    if (!layer.flag("transB")) return isTransposeOf(draft, table, *weight);
    return weight->shape() == table.shape() && weight->key() == table.key();
}

}  // namespace

void findTiedWeights(Draft& draft) {
    const Model& model = draft.model;
    std::vector<NodeId> nodes = liveNodes(model);
    std::erase_if(nodes, [&](NodeId id) {
        const bool isStoredInBytes = isConvOrMatMul(model[id]) && draft.storageOf(id) == Precision::W8;
        return (draft.precisionOf(id) == Precision::Fp32 && !isStoredInBytes) ||
               (!draft.recovers() && !isWeightOnly(draft.precisionOf(id)));
    });
    for (const NodeId id : nodes) {
        if (!isEmbedding(model, model[id])) continue;
        const Weight& table = *model.weightOf(model[id].input(0));
        // Prefer a layer in the same graph, since each branch of a merged decoder has its own table and output head.
        for (const NodeId other : nodes)
            if ((!draft.ties.contains(id) ||
                 (model[other].graph == model[id].graph && model[draft.ties[id]].graph != model[id].graph)) &&
                multipliesBy(draft, model[other], table))
                draft.ties[id] = other;
    }
}

bool isTransposeOf(const Draft& draft, const Weight& matrix, const Weight& other) {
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
    return draft.engine.store->get(matrix.key().with("is the transpose of").with(other.key()), compare)
               .item<int32_t>() != 0;
}

}  // namespace ql
