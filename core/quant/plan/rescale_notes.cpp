#include "core/quant/plan/rescale_notes.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, int64_t, uint64_t, float>;

constexpr std::array kParts{std::pair("scale", &Rescale::scale), std::pair("shift", &Rescale::shift)};

Rescale parseNote(const std::string& note) {
    const Json json = Json::parse(note);
    Rescale rescale;
    for (const auto& [key, part] : kParts) {
        if (!json.contains(key)) continue;
        const auto values = json.at(key).get<std::vector<float>>();
        const auto axis = json.at("axis").get<int64_t>();
        constexpr int64_t kMostAxes = 64;
        require(axis < 0 && axis >= -kMostAxes, "its axis is {}", axis);
        rescale.*part = Tensor::of(values, alongAxis(std::ssize(values), 0, -axis));
    }
    return rescale;
}

}  // namespace

void writeRescaleNotes(Plan& plan) {
    for (const auto& [id, rescaled] : plan.toSource) {
        if (rescaled.holder != id) continue;
        Json json;
        for (const auto& [key, part] : kParts) {
            if (!(rescaled.*part).valid()) continue;
            json[key] = (rescaled.*part).values<float>();
            json["axis"] = -static_cast<int64_t>((rescaled.*part).rank());
        }
        plan.model.metadata.emplace_back(formatted("{}{}", kRescaleKey, plan.model[id].name), json.dump());
    }
}

std::map<TensorId, Rescale> readRescaleNotes(const Model& model) {
    const std::map<std::string, std::string> notes(model.metadata.begin(), model.metadata.end());
    std::map<TensorId, Rescale> found;
    for (const TensorId id : model.values.ids()) {
        const auto note = notes.find(formatted("{}{}", kRescaleKey, model[id].name));
        if (note == notes.end()) continue;
        concerning(formatted("the metadata '{}'", note->first), [&] {
            try {
                found[id] = parseNote(note->second);
            } catch (const Json::exception& error) {
                invalid("{}", error.what());
            }
        });
    }
    return found;
}

}  // namespace ql
