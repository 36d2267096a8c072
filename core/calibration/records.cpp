#include "core/calibration/records.h"

#include "core/model/topology.h"

namespace ql {

void TensorRecord::merge(const TensorRecord& other) {
    isRecorded = isRecorded || other.isRecorded;
    if (!other.isReached()) return;
    if (!isReached()) {
        *this = other;
        return;
    }
    statistics.merge(other.statistics);
    if (channelAxis == other.channelAxis && channels.min.size() == other.channels.min.size()) {
        channels.merge(other.channels);
    } else {
        channelAxis = -1;
        channels = {};
    }
}

TensorRecord recordOf(const Tensor& value, bool channelsFirst) {
    TensorRecord record{.isRecorded = true};
    if (!isNumeric(value.type())) return record;
    const Tensor values = fitsFloat32(value.type()) ? value.to(DType::Float32) : value;
    record.statistics = cpu::summarize(values);
    if (value.rank() == 0) return record;
    record.channelAxis = channelsFirst && value.rank() > 1 ? 1 : static_cast<int>(value.rank()) - 1;
    record.channels = cpu::channelRanges(values, record.channelAxis);
    return record;
}

IdVector<TensorId, bool> channelsFirstTensors(const Model& model) {
    IdVector<TensorId, bool> marked(model.values.size());
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        const bool onImages = node.op.find("Conv") != std::string::npos || node.op.ends_with("Pool") ||
                              node.isAny({"BatchNormalization", "InstanceNormalization"});
        const bool movesAxes = node.isAny(
            {"Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "MatMul", "Gemm", "Einsum", "Shape", "Gather"});
        if (onImages && node.input(0).valid()) marked[node.input(0)] = true;
        if (!movesAxes && node.output().valid())
            marked[node.output()] =
                std::ranges::any_of(node.inputs, [&](TensorId input) { return input.valid() && marked[input]; });
    }
    return marked;
}

}  // namespace ql
