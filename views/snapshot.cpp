#include "views/snapshot.h"

#include "core/model/editor.h"
#include "core/model/labels.h"

namespace ql {
namespace {

Units unitsOf(Model model) {
    inlineFunctions(model);
    return Units(model);
}

const Statistics* reached(const Records& records, TensorId id) {
    const TensorRecord* record = records.find(id);
    return record != nullptr && record->isReached() ? &record->statistics : nullptr;
}

}  // namespace

OpenModel::OpenModel(ModelPtr loaded)
    : model(std::move(loaded)),
      labels(nodeLabels(*model)),
      tensorLabels(ql::tensorLabels(*model)),
      support(findSupport(*model)),
      constant(constantTensors(*model)),
      units(unitsOf(*model)) {}

TensorId OpenModel::resultOf(NodeId id) const {
    const std::vector<TensorId>& outputs = (*model)[units.of(id).back()].outputs;
    const auto found = std::ranges::find_if(outputs, &TensorId::valid);
    return found != outputs.end() ? *found : TensorId();
}

const Statistics* Snapshot::statisticsOf(TensorId id) const { return records ? reached(*records, id) : nullptr; }
const Statistics* Snapshot::loweredStatisticsOf(TensorId id) const {
    return preview ? reached(preview->records, id) : nullptr;
}

std::optional<double> Snapshot::accumulatedSqnr(TensorId id) const {
    if (!preview || !preview->accumulated.has(id) || preview->accumulated[id].count == 0) return std::nullopt;
    return preview->accumulated[id].sqnr();
}

}  // namespace ql
