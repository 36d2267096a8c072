#include "core/precision/range_files.h"

#include <format>
#include <nlohmann/json.hpp>

#include "core/model/labels.h"
#include "core/precision/range_chooser.h"

namespace ql {
namespace {

std::map<TensorId, Range> rangesOf(const Model& model, const Recipe& recipe, const Records& records) {
    WeightStore store;
    const RangeChooser chooser(model, model, recipe, records, store);
    std::map<TensorId, Range> ranges;
    for (const TensorId id : model.values.ids())
        if (const TensorRecord* record = records.find(id);
            record != nullptr && record->statistics.count > 0 && model.typeOf(id) == DType::Float32)
            ranges[id] = chooser.rangeOf(id);
    return ranges;
}

}  // namespace

std::string rangesJson(const Model& model, const Recipe& recipe, const Records& records) {
    using Json = nlohmann::ordered_json;
    const auto labels = tensorLabels(model);
    Json tensors = Json::array();
    for (const auto& [id, range] : rangesOf(model, recipe, records)) {
        const Quantizer quantizer = Quantizer::covering(range, recipe.isSymmetric());
        tensors.push_back({{"name", labels[id]},
                           {"low", range.low},
                           {"high", range.high},
                           {"type", dtypeName(quantizer.type)},
                           {"scale", quantizer.scale},
                           {"zero_point", quantizer.zero}});
    }
    const Json json{{"format_version", 1},
                    {"method", nameOf(recipe.calibration.method)},
                    {"samples", records.feeds},
                    {"tensors", tensors}};
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string tensorRtCache(const Model& model, const Recipe& recipe, const Records& records) {
    Recipe symmetric = recipe;
    symmetric.symmetric = true;
    std::string lines = "TRT-8601-EntropyCalibration2\n";
    for (const auto& [id, range] : rangesOf(model, symmetric, records)) {
        const std::string& name = model[id].name;
        require(name.find_first_of("\r\n") == std::string::npos, "a calibration cache cannot hold the name '", name,
                "', which has a line break");
        lines += std::format("{}: {:08x}\n", name, std::bit_cast<uint32_t>(Quantizer::covering(range, true).scale));
    }
    return lines;
}

}  // namespace ql
