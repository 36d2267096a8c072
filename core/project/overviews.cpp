#include "core/project/overviews.h"

#include "core/compare/measures.h"
#include "core/model/operators.h"
#include "core/project/tensor_values.h"
#include "core/support/html.h"

namespace ql {
namespace {

/// Adds a column to the overview, with the tensor's second run if the comparison has it.
void addColumn(Overview& overview, const OpenModel& open, TensorId id, const TensorRecord& record,
               const Comparison* comparison) {
    Overview::Column column{id, open.titles.tensors[id], Spread::of(record)};
    if (const TensorComparison* row = comparison != nullptr ? comparison->find(id) : nullptr) {
        overview.firstTitle = comparison->firstTitle;
        overview.secondTitle = comparison->secondTitle;
        // The comparison's first run may be another than the open one: a recipe, or only some of the samples.
        column.first = Spread::of(row->first);
        column.second = Spread::of(row->second);
        column.range = row->range;
    }
    overview.columns.push_back(std::move(column));
}

std::optional<Range> quantizedRangeOf(const Plan& plan, TensorId id) {
    if (plan.quantizers.contains(id)) return plan.quantizers.at(id).span();
    return plan.toSource.contains(id) ? spanOf(plan.toSource.at(id)) : std::nullopt;
}

}  // namespace

Overview activationOverview(const OpenModel& open, const Records& records, const Plan* plan,
                            const Comparison* comparison, const Progress& progress) {
    const Model& model = *open.model;
    std::vector<TensorId> tensors = model.inputs();
    for (const NodeId id : open.layers)
        if (!open.scopes.isAuxiliary[id]) std::ranges::copy(model[id].outputs, std::back_inserter(tensors));
    Overview overview{"FP32"};
    for (const TensorId id : tensors) {
        progress.stopIfCancelled();
        const TensorRecord* record = records.find(id);
        if (record == nullptr || !record->isReached() ||
            (!isFloat(model.typeOf(id)) && model.typeOf(id) != DType::Undefined))
            continue;
        addColumn(overview, open, id, *record, comparison);
        if (plan != nullptr) overview.columns.back().range = quantizedRangeOf(*plan, id);
    }
    return overview;
}

Overview weightOverview(const OpenModel& open, const Comparison* comparison, const Progress& progress) {
    const Model& model = *open.model;
    Overview overview{"the model"};
    std::set<TensorId> seen;
    for (const NodeId id : open.layers) {
        progress.stopIfCancelled();
        const TensorId weight = isConvOrMatMul(model[id])       ? model[id].input(1)
                                : isEmbedding(model, model[id]) ? model[id].input(0)
                                                                : TensorId();
        if (!weight.valid() || !open.constant[weight] || !open.hasWeights || !seen.insert(weight).second) continue;
        const bool isCompared = comparison != nullptr && comparison->find(weight) != nullptr;
        addColumn(overview, open, weight, isCompared ? TensorRecord() : valuesOfWeight(open, weight, {}).record,
                  comparison);
    }
    return overview;
}

std::string overviewPage(const OpenModel& open, const Records* records, const Progress& progress) {
    const std::string activations =
        records == nullptr
            ? ""
            : overviewHtml(activationOverview(open, *records, nullptr, nullptr, progress), "Every activation");
    return html::page("distributions",
                      formatted("<h1>{}</h1>\n{}{}", html::escaped(fileNameOf(open.model->path)), activations,
                                overviewHtml(weightOverview(open, nullptr, progress), "Every weight")));
}

}  // namespace ql
