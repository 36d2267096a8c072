#include "core/deploy/range_files.h"

#include <nlohmann/json.hpp>

#include "core/model/labels.h"
#include "core/quant/decide/range_chooser.h"

namespace ql {
namespace {

struct Entry {
    Range range;
    Quantizer quantizer;
};

std::map<TensorId, Entry> entriesOf(const Plan& plan, const Records& records) {
    const Model& model = *plan.source;
    WeightStore store;
    const RangeChooser chooser(model, model, plan.recipe, records, store, plan.fisher.get());
    std::map<TensorId, Entry> entries;
    for (const TensorId id : model.values.ids()) {
        const TensorRecord* record = records.find(id);
        if (record == nullptr || record->statistics.count == 0 || model.typeOf(id) != DType::Float32) continue;
        const auto used = plan.quantizers.find(id);
        const Range range = used != plan.quantizers.end() ? plan.ranges.at(id) : chooser.rangeOf(id);
        entries[id] = {range, used != plan.quantizers.end() ? used->second
                                                            : Quantizer::covering(range, plan.recipe.isSymmetric())};
    }
    return entries;
}

}  // namespace

std::string rangesJson(const Plan& plan, const Records& records) {
    using Json = nlohmann::ordered_json;
    const auto labels = tensorLabels(*plan.source);
    Json tensors = Json::array();
    const auto addRow = [&](const std::string& name, const Entry& entry, bool isQuantized) -> Json& {
        return tensors.emplace_back(Json{{"name", name},
                                         {"low", entry.range.low},
                                         {"high", entry.range.high},
                                         {"type", dtypeName(entry.quantizer.type)},
                                         {"scale", entry.quantizer.scale},
                                         {"zero_point", entry.quantizer.zero},
                                         {"quantized", isQuantized}});
    };
    for (const auto& [id, entry] : entriesOf(plan, records)) {
        const auto found = plan.toSource.find(id);
        const RescaledTensor rescaled = found != plan.toSource.end() ? found->second : RescaledTensor();
        const bool hasOwn = plan.quantizers.contains(id);
        if (hasOwn || !rescaled.quantizer) addRow(labels[id], entry, hasOwn);
        if (!rescaled.quantizer) continue;
        Json& row = addRow(formatted("{}{}", labels[id], hasOwn ? kRescaledSuffix : ""),
                           {rescaled.range, *rescaled.quantizer}, true);
        row["channel_scales"] = rescaled.scale.values<float>();
        if (rescaled.shift.valid()) row["channel_shifts"] = rescaled.shift.values<float>();
    }
    const Json json{{"format_version", 1},
                    {"method", nameOf(plan.recipe.calibration.method)},
                    {"samples", records.feeds},
                    {"tensors", tensors}};
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string tensorRtCache(const Plan& plan, Planner& planner) {
    Recipe symmetric = plan.recipe;
    symmetric.symmetric = true;
    symmetric.recovery = Recovery::None;                                    // the cache is for the FP32 model as it is
    if (hasStaticRanges(symmetric.base)) symmetric.base = Precision::Int8;  // which is all that a cache is for
    for (Rule& rule : symmetric.rules)
        if (hasStaticRanges(rule.format.precision)) rule.format = Precision::Int8;
    std::erase_if(symmetric.formats, [](const auto& entry) { return hasStaticRanges(entry.first); });
    std::string lines = "TRT-8601-EntropyCalibration2\n";
    std::map<TensorId, Entry> entries = entriesOf(planner.plan(symmetric), *planner.records());
    for (const auto& [id, quantizer] : plan.quantizers)  // the export's own ranges may come from its gradients
        if (quantizer.type == DType::Int8 && entries.contains(id)) entries[id].quantizer = quantizer;
    for (const auto& [id, entry] : entries) {
        const std::string& name = (*plan.source)[id].name;
        require(name.find_first_of("\r\n") == std::string::npos,
                "a calibration cache cannot hold the name '{}', which has a line break", name);
        lines += formatted("{}: {:08x}\n", name, std::bit_cast<uint32_t>(entry.quantizer.scale));
    }
    return lines;
}

}  // namespace ql
