#include "core/quant/statistics/work.h"

#include <numeric>

#include "core/model/operators.h"
#include "core/model/topology.h"

namespace ql {
namespace {

double product(const Shape& sizes, size_t first = 0) {
    double total = 1;
    for (size_t axis = first; axis < sizes.size(); ++axis)
        total *= sizes[axis] < 0 ? 1 : static_cast<double>(sizes[axis]);
    return total;
}

/// Returns the length of a matrix multiplication's reduction axis, from whichever operand's shape or record has it.
double depthOf(const Model& model, const Node& node, TensorId right, const Records* records) {
    const Shape x = model[node.input(0)].type.sizes();
    const Shape w = model[right].type.sizes();
    int64_t depth = w.empty() ? -1 : w[w.size() < 2 || node.flag("transB") ? w.size() - 1 : w.size() - 2];
    if (depth < 0 && !x.empty()) depth = node.flag("transA") ? x.front() : x.back();
    if (depth >= 0) return static_cast<double>(depth);
    const TensorRecord* record = records != nullptr ? records->find(node.input(0)) : nullptr;
    return record != nullptr ? std::max<double>(static_cast<double>(record->channels.min.size()), 1) : 1;
}

/// Returns the size of a tensor's last axis if every recorded feed had the same, and otherwise 0.
int64_t steadyWidthOf(TensorId id, const Records* records) {
    const TensorRecord* record = records != nullptr ? records->find(id) : nullptr;
    if (record == nullptr || record->shapes.least.empty()) return 0;
    return record->shapes.least.back() == record->shapes.greatest.back() ? record->shapes.least.back() : 0;
}

double recurrentMacs(const Model& model, const Node& node, const Records* records) {
    const Shape w = model[node.input(1)].type.sizes();
    const auto hidden = static_cast<double>(node.integer("hidden_size", 1));
    const double width = w.size() == 3 && w[2] > 0 ? static_cast<double>(w[2]) : hidden;
    const double gates = (node.is("LSTM")  ? 4
                          : node.is("GRU") ? 3
                                           : 1) *
                         (node.word("direction", "") == "bidirectional" ? 2 : 1);
    return elementsOf(model, node.input(0), records) / width * gates * hidden * (width + hidden);
}

}  // namespace

double elementsOf(const Model& model, TensorId id, const Records* records) {
    const TensorRecord* record = records != nullptr ? records->find(id) : nullptr;
    if (record == nullptr) return product(model[id].type.sizes());
    const Statistics& seen = record->statistics;
    return static_cast<double>(seen.count + seen.nans + seen.infs) /
           static_cast<double>(std::max<size_t>(records->feeds, 1));
}

IdVector<NodeId, double> macsOf(const Model& model, const Records* records) {
    const Uses uses(model);
    // Calibration records only the last output of a fused group, which has as many elements as the layer's own output.
    const auto resultElements = [&](TensorId id, int64_t axis, int64_t channels) {
        for (TensorId each = id; records != nullptr && each.valid();) {
            if (records->find(each) != nullptr) return elementsOf(model, each, records);
            const NodeId next = uses.soleReader(model, each);
            each = next.valid() && model[next].isAny({"BatchNormalization", "Add", "Mul", "Relu", "Clip"})
                       ? model[next].output()
                       : TensorId();
        }
        const Shape sizes = model[id].type.sizes();  // its channel count may be unknown, but the weights give it
        const bool isOpen = !model[id].type.dims || (sizes.size() > 1 && sizes[normalAxis(axis, sizes.size())] < 0);
        return elementsOf(model, id, nullptr) * static_cast<double>(isOpen ? std::max<int64_t>(channels, 1) : 1);
    };
    IdVector<NodeId, double> macs(model.nodes.size());
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        const TensorId weights = node.input(node.op.starts_with("QLinear") ? 3 : 1);
        if (!node.input(0).valid() || !weights.valid()) continue;
        try {
            if (hasTrait(node, OpTrait::Recurrent)) macs[id] = recurrentMacs(model, node, records);
            if (!node.output().valid()) continue;
            const Shape w = model[weights].type.sizes();
            const double kernel = product(w, 1);
            if (node.is("ConvTranspose")) macs[id] = elementsOf(model, node.input(0), records) * kernel;
            if (node.isAny({"Conv", "ConvInteger", "QLinearConv"}))
                macs[id] = resultElements(node.output(), 1, w.empty() ? 1 : w[0]) * kernel;
            if (node.op == "MatMulNBits")
                macs[id] =
                    resultElements(node.output(), -1, node.integer("N", 1)) * static_cast<double>(node.integer("K", 1));
            if (node.isAny({"MatMul", "Gemm", "MatMulInteger", "QLinearMatMul"}))
                macs[id] = resultElements(node.output(), -1, w.size() < 2 ? 1 : outputChannels(node, w)) *
                           depthOf(model, node, weights, records);
            // Attention sums over the tokens, whose number differs between feeds. The result's width does not.
            if (node.is("MatMul") && steadyWidthOf(node.input(0), records) == 0 &&
                steadyWidthOf(node.output(), records) > 0 && records->find(node.input(0)) != nullptr &&
                model.weightOf(weights) == nullptr)
                macs[id] = elementsOf(model, node.input(0), records) *
                           static_cast<double>(steadyWidthOf(node.output(), records));
        } catch (const Error&) {
            macs[id] = 0;  // an attribute has the wrong type, which running the model reports
        }
    }
    return macs;
}

double totalMacs(const IdVector<NodeId, double>& macs) {
    return std::max(std::accumulate(macs.begin(), macs.end(), 0.0), 1.0);
}

bool isQuickToRun(const Model& model, const Records* records) {
    constexpr double kMostMacs = 1e11;
    return totalMacs(macsOf(model, records)) * static_cast<double>(records != nullptr ? records->feeds : 1) <=
           kMostMacs;
}

std::string magnitudeText(double count) {
    const int thousands = count < 1e3 ? 0 : std::min(static_cast<int>(std::log10(count) / 3), 4);
    return formatted("{:.{}f}{}", count / std::pow(1e3, thousands), thousands > 0 ? 2 : 0,
                     std::array{"", " k", " M", " G", " T"}[thousands]);
}

}  // namespace ql
