#include "core/quant/statistics/records.h"

#include "core/model/topology.h"

namespace ql {
namespace {

TensorRecord recordFrom(Summary summary) {
    return {true, std::move(summary.statistics), summary.axis, std::move(summary.channels)};
}

}  // namespace

void ShapeRange::merge(const ShapeRange& other) {
    if (!other.isSeen) return;
    if (!isSeen) {
        *this = other;
    } else if (ranksDiffer || other.ranksDiffer || least.size() != other.least.size()) {
        *this = {.isSeen = true, .ranksDiffer = true};
    } else {
        for (size_t axis = 0; axis < least.size(); ++axis) {
            least[axis] = std::min(least[axis], other.least[axis]);
            greatest[axis] = std::max(greatest[axis], other.greatest[axis]);
        }
    }
}

std::vector<double> TensorRecord::channelSizes() const {
    std::vector<double> sizes;
    for (size_t i = 0; i < channels.min.size(); ++i)
        if (const double size = std::max(-channels.min[i], channels.max[i]); size > 0) sizes.push_back(size);
    std::ranges::sort(sizes);
    return sizes;
}

void TensorRecord::merge(TensorRecord other) {
    isRecorded = isRecorded || other.isRecorded;
    shapes.merge(other.shapes);
    if (!other.isReached()) return;
    if (!isReached()) {
        other.shapes = std::move(shapes);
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

int channelAxisOf(const Tensor& value, bool channelsFirst) {
    return channelsFirst && value.rank() > 1 ? 1 : static_cast<int>(value.rank()) - 1;
}

TensorRecord recordAlong(const Tensor& value, int axis) {
    return isNumeric(value.type()) ? recordFrom(summarize(value.on(nullptr), axis)) : TensorRecord{.isRecorded = true};
}

void addToRecord(TensorRecord& record, const Tensor& value, bool channelsFirst, Accumulator& accumulator) {
    record.isRecorded = true;
    record.shapes.merge(ShapeRange::of(value.shape()));
    if (!isNumeric(value.type())) return;
    accumulator.summarize(&record, value, channelAxisOf(value, channelsFirst),
                          [&record](Summary found) { record.merge(recordFrom(std::move(found))); });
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
