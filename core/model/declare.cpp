#include "core/model/declare.h"

#include "core/model/proto.h"

namespace ql {

void declareOutputs(Model& model, NodeId id) {
    for (const TensorId output : model[id].outputs) {
        if (!output.valid() || !model[output].info.empty() || model.typeOf(output) == DType::Undefined) continue;
        onnx::ValueInfoProto info;
        info.set_name(model[output].name);  // the writer adds the type
        model[output].info = info.SerializeAsString();
    }
}

}  // namespace ql
