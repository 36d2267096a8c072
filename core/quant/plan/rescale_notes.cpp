#include "core/quant/plan/rescale_notes.h"

#include <nlohmann/json.hpp>
#include "core/model/topology.h"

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

/// Returns the output of the Relu that alone reads the tensor, or an invalid id. A positive scale passes through a
/// Relu, so the note on its output serves its input too.
TensorId afterRelu(const Model& model, const Uses& uses, TensorId id) {
    const NodeId reader = uses.soleReader(model, id);
    return reader.valid() && model[reader].is("Relu") ? model[reader].output() : TensorId();
}

/// Returns the tensor that has this one's value after a Q and a DQ, or the same tensor if no Q alone reads it.
TensorId afterRounding(const Model& model, const Uses& uses, TensorId id) {
    const NodeId reader = uses.soleReader(model, id);
    if (!reader.valid() || !model[reader].is("QuantizeLinear")) return id;
    const std::vector<NodeId>& next = uses.readers[model[reader].output()];
    return next.size() == 1 ? model[next[0]].output() : id;
}

/// Returns the name under which a note on the output of the Relu after the tensor is found, or an empty string.
std::string nameAfterRelu(const Model& model, const Uses& uses, TensorId id) {
    const TensorId next = afterRelu(model, uses, id);
    return next.valid() ? model[afterRounding(model, uses, next)].name : "";
}

}  // namespace

void writeRescaleNotes(Plan& plan) {
    if (plan.toSource.empty()) return;
    std::map<std::string, std::string> notes;
    for (const auto& [id, rescaled] : plan.toSource) {
        if (rescaled.holder != id) continue;
        Json json;
        for (const auto& [key, part] : kParts) {
            if (!(rescaled.*part).valid()) continue;
            json[key] = (rescaled.*part).values<float>();
            json["axis"] = -static_cast<int64_t>((rescaled.*part).rank());
        }
        notes[plan.model[id].name] = json.dump();
    }
    const Uses uses(plan.model);
    for (const auto& [id, rescaled] : plan.toSource) {
        const auto own = notes.find(plan.model[id].name);
        const auto next = notes.find(nameAfterRelu(plan.model, uses, id));
        if (own != notes.end() && (next == notes.end() || next->second != own->second))
            plan.model.metadata.emplace_back(formatted("{}{}", kRescaleKey, own->first), own->second);
    }
}

std::map<TensorId, Rescale> readRescaleNotes(const Model& model) {
    const std::map<std::string, std::string> notes(model.metadata.begin(), model.metadata.end());
    const Uses uses(model);
    std::map<TensorId, Rescale> found;
    for (const TensorId id : model.values.ids()) {
        auto note = notes.find(formatted("{}{}", kRescaleKey, model[id].name));
        if (note == notes.end() && model[id].name.ends_with(kRescaledSuffix))
            note = notes.find(formatted("{}{}", kRescaleKey, nameAfterRelu(model, uses, id)));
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
