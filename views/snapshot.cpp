#include "views/snapshot.h"

#include <future>

#include "core/model/labels.h"
#include "core/model/prefixes.h"
#include "core/model/summary.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

std::optional<double> sqnrOf(const TensorComparison* row, Difference TensorComparison::* which) {
    return row != nullptr && (row->*which).count > 0 ? std::optional((row->*which).sqnr()) : std::nullopt;
}

}  // namespace

OpenModel::OpenModel(ModelPtr loaded, bool withWeights)
    : model(std::move(loaded)),
      hasWeights(withWeights),
      groups(fusedGroupsOf(*model)),
      uses(*model),
      scopes(*model),
      titles(*model),
      repeats(*model, scopes, titles) {
    auto found = std::async(std::launch::async, [this] {  // it takes as long as all the rest
        return hasWeights ? findSupport(*model) : IdVector<NodeId, NodeSupport>(model->nodes.size());
    });
    labels = nodeLabels(*model);
    tensorLabels = ql::tensorLabels(*model);
    constant = constantTensors(*model);
    layers = liveNodes(*model);
    std::erase_if(layers, [&](NodeId id) { return !scopes.of[id].valid(); });
    macs = macsOf(*model, nullptr);
    operators = operatorCounts(*model);
    parameters = parameterCount(*model);
    weightBytes = ql::weightBytes(*model);
    wrapperPrefix = ql::wrapperPrefix(*model);
    support = found.get();
}

TensorId OpenModel::resultOf(NodeId id) const {
    const std::vector<TensorId>& outputs = (*model)[groups.of(id).back()].outputs;
    const auto found = std::ranges::find_if(outputs, &TensorId::valid);
    return found != outputs.end() ? *found : TensorId();
}

uint64_t OpenModel::weightBytesOf(NodeId id) const {
    uint64_t bytes = 0;
    for (TensorId input : (*model)[id].inputs) {
        while (input.valid() && constant[input] && !(*model)[input].weight && (*model)[input].producer.valid())
            input = (*model)[(*model)[input].producer].input(0);  // through a DQ, a Cast or a Transpose
        if (const Weight* weight = model->weightOf(input)) bytes += weight->storedBytes();
    }
    return bytes;
}

std::string OpenModel::leafOf(NodeId id) const {
    const std::string& title = titles.nodes[id];
    if (title == labels[id] || title != titles.modules[id]) return {};
    return title.substr(title.rfind('.', title.find_last_not_of(".0123456789")) + 1);
}

Naming OpenModel::naming() const {
    const auto known = std::make_shared<std::map<std::string, std::string>>();
    for (const TensorId id : tensorLabels.ids())
        if (titles.tensors[id] != tensorLabels[id]) (*known)[tensorLabels[id]] = titles.tensors[id];
    for (const NodeId id : labels.ids())
        if (titles.nodes[id] != labels[id]) (*known)[labels[id]] = titles.nodes[id];
    return [known](const std::string& label) { return known->contains(label) ? known->at(label) : label; };
}

Judging Snapshot::judging(const Samples* samples, const Samples* testSet) const {
    if (testSet == nullptr) return {covered(*samples), recipe.outputs, recipe.measure};
    return {*testSet, recipe.outputs, recipe.measure, true,
            samples != nullptr ? std::optional(covered(*samples)) : std::nullopt};
}

std::vector<Finding> Snapshot::findings() const {
    std::vector<Finding> all = evaluation ? evaluation->findings : std::vector<Finding>();
    if (outcome) all.insert(all.end(), outcome->findings.begin(), outcome->findings.end());
    return all;
}

const Decision& Snapshot::decisionOf(NodeId id) const {
    static const Decision kNone;
    return outcome ? outcome->plan.decisions[id] : kNone;
}

std::optional<double> Snapshot::millisecondsOf(NodeId id) const {
    return run && run->milliseconds.has(id) && run->milliseconds[id] > 0 ? std::optional(run->milliseconds[id])
                                                                         : std::nullopt;
}

const TensorRecord* Snapshot::recordOf(TensorId id) const {
    const TensorRecord* record = run ? run->records->find(id) : nullptr;
    return record != nullptr && record->isReached() ? record : nullptr;
}

bool Snapshot::comparesWithFile() const {
    const std::string ending = extensionOf(counterpart.path);
    return comparison && counterpart.kind == Counterpart::Kind::File && ending != ".h5" && ending != ".hdf5";
}

std::optional<double> Snapshot::accumulatedSqnr(TensorId id) const {
    return sqnrOf(comparisonOf(id), &TensorComparison::accumulated);
}
std::optional<double> Snapshot::localSqnr(TensorId id) const {
    return sqnrOf(comparisonOf(id), &TensorComparison::local);
}

Selection Selection::of(std::vector<NodeId> chosen, const OpenModel& open) {
    const TensorId result = chosen.empty() ? TensorId() : open.resultOf(chosen.back());
    return {std::move(chosen), result};
}

Selection Selection::of(TensorId chosen, const OpenModel& open) {
    const std::vector<NodeId>& readers = open.uses.readers[chosen];
    const NodeId node = open.constant[chosen] && !readers.empty() ? readers.front() : (*open.model)[chosen].producer;
    return {node.valid() ? std::vector{node} : std::vector<NodeId>(), chosen};
}

}  // namespace ql
