// A table that is stored in int8 is looked up first, and only the rows that were found are widened. Widening it before
// the Gather would make the runtime hold the whole table in float32.
#include "core/quant/emit/passes.h"

namespace ql {

TensorId lookUpLevels(Draft& draft, NodeId gather, TensorId table) {
    Model& model = draft.model;
    const Value output = model[model[gather].output()];
    const TensorId rows = draft.editor().divertOutput(gather, 0, "_quantized");
    model[gather].inputs[0] = table;
    model[rows].type.element = DType::Int8;
    const TensorId levels = draft.editor().addValue(model[gather].graph, output.name + "_levels", output.type);
    draft.editor().addNode("Cast", {rows}, levels, gather, {{"to", static_cast<int64_t>(DType::Float32)}});
    return levels;
}

TensorId lookUpScales(Draft& draft, NodeId gather, const std::string& tableName, const Tensor& scales) {
    Model& model = draft.model;
    const GraphId graph = model[gather].graph;
    const TensorId all = draft.addWeight(tableName + "_scale", makeWeight(scales.reshaped({scales.size(), 1})), graph);
    const TensorId found = draft.editor().addValue(graph, tableName + "_row_scale", {DType::Float32});
    draft.editor().addNode("Gather", {all, model[gather].input(1)}, found, gather);
    return found;
}

}  // namespace ql
