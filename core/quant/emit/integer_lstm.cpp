// ONNX Runtime's DynamicQuantizeLSTM has int8 weights, and quantizes the input and the hidden state at run time.
#include "core/model/declare.h"
#include "core/quant/emit/export.h"
#include "core/quant/emit/passes.h"
#include "core/quant/rounding/weight_scales.h"
#include "kernels/movement.h"

namespace ql {

void emitIntegerLstms(Draft& draft) {
    constexpr size_t kOwnInputs = 8;
    Model& model = draft.model;
    for (const NodeId id : liveNodes(model)) {
        if (!draft.isIntegerLstm(id)) continue;
        std::vector<TensorId> inputs = model[id].inputs;
        inputs.resize(kOwnInputs);
        for (const size_t slot : {1, 2}) {
            const Value old = model[inputs[slot]];
            const Shape& shape = old.weight->shape();  // [directions, 4 × hidden size, depth]
            require(shape.size() == 3, "the weights of an LSTM must have three axes");
            const Tensor rows = old.weight->value().reshaped({shape[0] * shape[1], shape[2]});
            const int bits = draft.formatOf(id).bits;
            const Tensor scales = bits == 0 ? unsaturatingScales(rows, true, true) : weightScales(rows, 0, bits);
            const WeightPtr levels = draft.derive(old.weight->key().with("gates").with(scales), [&] {
                return transpose(quantizeWeights(rows, scales, 0, DType::Int8).reshaped(shape), {0, 2, 1});
            });
            const Shape gates{shape[0], shape[1]};
            inputs[slot] = draft.addWeight(old.name + "_quantized", levels, model[id].graph);
            inputs.push_back(draft.addWeight(old.name + "_scale", makeWeight(scales.reshaped(gates)), model[id].graph));
            inputs.push_back(draft.addWeight(old.name + "_zero_point", makeWeight(Tensor::zeros(DType::Int8, gates)),
                                             model[id].graph));
        }
        mark(model, "lstm", "int8");
        declareOutputs(model, id);
        Node& node = model[id];
        node.erase("layout");
        node.op = "DynamicQuantizeLSTM";
        node.domain = "com.microsoft";
        node.inputs = inputs;
        node.opset = model.opsets.try_emplace(node.domain, 1).first->second;
    }
}

}  // namespace ql
