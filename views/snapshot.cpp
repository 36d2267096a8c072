#include "views/snapshot.h"

namespace ql {
namespace {

std::optional<double> sqnrOf(const TensorComparison* row, Difference TensorComparison::* which) {
    return row != nullptr && (row->*which).count > 0 ? std::optional((row->*which).sqnr()) : std::nullopt;
}

}  // namespace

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
