#include "core/analysis/model_sizes.h"

#include <ranges>
#include "core/model/dimensions.h"
#include "core/model/summary.h"
#include "core/model/topology.h"
#include "core/quant/statistics/work.h"
#include "core/task/roles.h"

namespace ql {
namespace {

/// Whether an exporter has made the symbol up, as in `s22`, `unk__7` or `DynamicDimension.0`, or computed it from
/// such symbols.
bool isNumbered(std::string_view symbol) {
    for (size_t i = 0; i + 1 < symbol.size(); ++i)
        if ((symbol[i] == 's' || symbol[i] == 'u') && isDigit(symbol[i + 1]) &&
            (i == 0 || std::string_view(" (*+-/").find(symbol[i - 1]) != std::string_view::npos))
            return true;
    return symbol.starts_with("unk__") || symbol.find("DynamicDimension") != std::string_view::npos;
}

std::map<std::string, std::string> wordsForSymbols(const Model& model) {
    const std::optional<size_t> text = Roles(model).sequence();
    const TensorId tokens = text ? model.inputs()[*text] : TensorId();
    std::map<std::string, std::string> words;
    for (const auto& [name, input, axis] : openDimensionsOf(model)) {
        if (axis == 0 && model[input].type.rank() > 1) words[name] = "batch";
        if (axis == 1 && input == tokens) words[name] = "tokens";
    }
    return words;
}

bool isOpenBeyondBatch(const ValueType& type) {
    const Shape sizes = type.sizes();
    return !type.dims || std::ranges::count(sizes | std::views::drop(1), -1) > 0;
}

double peakOf(const Model& model, const IdVector<TensorId, double>& bytes) {
    const std::vector<NodeId>& nodes = model[kMainGraph].nodes;
    IdVector<TensorId, size_t> lastReader(model.values.size());
    for (size_t place = 0; place < nodes.size(); ++place) {
        for (const TensorId output : model[nodes[place]].outputs)
            if (output.valid()) lastReader[output] = place;
        for (const TensorId read : readsOf(model, nodes[place])) lastReader[read] = place;
    }
    for (const TensorId output : model.outputs()) lastReader[output] = nodes.size();

    std::vector<double> freed(nodes.size() + 1);
    double held = 0;
    const auto hold = [&](TensorId id) {
        held += bytes[id];
        freed[lastReader[id]] += bytes[id];
    };
    std::ranges::for_each(model.inputs(), hold);
    double peak = held;
    for (size_t place = 0; place < nodes.size(); ++place) {
        for (const TensorId output : model[nodes[place]].outputs)
            if (output.valid()) hold(output);
        peak = std::max(peak, held);
        held -= freed[place];
    }
    return peak;
}

}  // namespace

ModelSizes::ModelSizes(const Model& model, const Records* records, Basis source)
    : basis(source),
      feeds(records != nullptr ? records->feeds : 0),
      shapes(model.values.size()),
      layers(model.nodes.size()),
      symbols_(wordsForSymbols(model)) {
    const IdVector<TensorId, bool> constant = constantTensors(model);
    IdVector<TensorId, double> bytes(model.values.size());
    for (const TensorId id : model.values.ids()) {
        if (records != nullptr && records->find(id) != nullptr) shapes[id] = records->tensors[id].shapes;
        if (constant[id]) continue;
        const DType type = model.typeOf(id) == DType::Undefined ? DType::Float32 : model.typeOf(id);
        if (isNumeric(type)) bytes[id] = elementsOf(model, id, records) * static_cast<double>(elementSize(type));
    }
    const IdVector<NodeId, double> counted = macsOf(model, records);
    for (const NodeId id : liveNodes(model)) {
        Layer& layer = layers[id];
        macs += layer.macs = counted[id];
        for (const TensorId weight : weightsReadBy(model, constant, id))
            layer.parameters += holdsParameters(model, weight) ? model[weight].weight->size() : 0;
        for (const TensorId output : model[id].outputs) {
            if (!output.valid()) continue;
            layer.activationBytes += bytes[output];
            const bool isRecorded = records != nullptr && records->find(output) != nullptr;
            if (!isRecorded && !constant[output] && isOpenBeyondBatch(model[output].type)) layer.isKnown = false;
        }
    }
    peakActivationBytes = peakOf(model, bytes);
}

std::string ModelSizes::shapeText(const Model& model, TensorId id) const {
    ValueType type = model[id].type;
    if (shapes.has(id) && shapes[id].isKnown()) {
        std::vector<Dim>& dims = type.dims.emplace();
        for (size_t axis = 0; const int64_t least : shapes[id].least) {
            const int64_t greatest = shapes[id].greatest[axis++];
            dims.push_back(least == greatest ? Dim{least} : Dim{.symbol = formatted("({}–{})", least, greatest)});
        }
    } else if (type.dims) {
        for (Dim& dim : *type.dims)
            if (isNumbered(dim.symbol)) dim.symbol = symbols_.contains(dim.symbol) ? symbols_.at(dim.symbol) : "";
    }
    return type.shapeText();
}

std::string ModelSizes::basisText(const Model& model) const {
    const std::vector<TensorId> inputs = model.inputs();
    const auto open = std::ranges::find_if(inputs, [&](TensorId id) {
        return !model[id].type.dims || std::ranges::count(model[id].type.sizes(), -1) > 0;
    });
    if (open == inputs.end()) return "";
    if (basis == Basis::File) return "with each open size as 1";
    const bool varies = shapes[*open].least != shapes[*open].greatest;
    return formatted("{}at {} {}", varies ? "on average, " : "", model[*open].name, shapeText(model, *open));
}

}  // namespace ql
