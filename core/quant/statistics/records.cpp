#include "core/quant/statistics/records.h"

#include "core/model/topology.h"
#include "kernels/device/kernels.h"

namespace ql {

std::vector<double> TensorRecord::channelSizes() const {
    std::vector<double> sizes;
    for (size_t i = 0; i < channels.min.size(); ++i)
        if (const double size = std::max(-channels.min[i], channels.max[i]); size > 0) sizes.push_back(size);
    std::ranges::sort(sizes);
    return sizes;
}

void TensorRecord::merge(TensorRecord other) {
    isRecorded = isRecorded || other.isRecorded;
    if (!other.isReached()) return;
    if (!isReached()) {
        *this = std::move(other);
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

void Records::merge(const Records& other) {
    tensors.resize(other.tensors.size());
    for (const TensorId id : tensors.ids()) tensors[id].merge(other.tensors[id]);
    feeds += other.feeds;
    isRandom = isRandom || other.isRandom;
}

TensorRecord recordAlong(const Tensor& value, int axis) {
    if (!isNumeric(value.type())) return {.isRecorded = true};
    const Tensor values = fitsFloat32(value.type()) ? value.to(DType::Float32) : value;
    return {true, cpu::summarize(values), axis, axis >= 0 ? cpu::channelRanges(values, axis) : ChannelRanges()};
}

TensorRecord recordOf(const Tensor& value, bool channelsFirst) { return startRecord(value, channelsFirst)(); }

std::function<TensorRecord()> startRecord(const Tensor& value, bool channelsFirst) {
    const int axis = channelsFirst && value.rank() > 1 ? 1 : static_cast<int>(value.rank()) - 1;
    if (device::canSummarize(value) && axis >= 0)
        return [axis, statistics = device::summarize(value), channels = device::channelRanges(value, axis)] {
            return TensorRecord{true, statistics(), axis, channels()};
        };
    return [record = recordAlong(value.on(nullptr), axis)]() mutable { return std::move(record); };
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
