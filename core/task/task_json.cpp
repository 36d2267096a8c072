#include "core/task/task_json.h"

namespace ql {

using Json = Fields::Json;

Json jsonOf(const Preprocessing& steps) {
    Json json{{"width", steps.width},
              {"height", steps.height},
              {"fit", nameIn(kFitNames, steps.fit)},
              {"crop_share", steps.cropShare},
              {"pad", steps.pad},
              {"filter", nameIn(kFilterNames, steps.filter)},
              {"channels", nameIn(kChannelsNames, steps.channels)},
              {"layout", nameIn(kOrderNames, steps.order)},
              {"scale", steps.scale},
              {"mean", steps.mean},
              {"std", steps.deviation}};
    if (steps.scalingIsOpen)
        for (const char* key : {"scale", "mean", "std"}) json.erase(key);
    if (steps.roundsAsTransformers) json["rounds_as_transformers"] = true;
    return json;
}

Preprocessing readPreprocessing(const Json& object) {
    Fields fields(object);
    Preprocessing steps;
    const auto numbers = [&](const char* key, std::vector<double>& field) {
        fields.with(key, [&](const Json& value) {
            field = value.is_array() ? value.get<std::vector<double>>() : std::vector{value.get<double>()};
        });
    };
    fields.with("preset", [&](const Json& value) { steps = presetNamed(value.get<std::string>()); });
    fields.number("width", steps.width);
    fields.number("height", steps.height);
    fields.choice("fit", kFitNames, steps.fit);
    fields.number("crop_share", steps.cropShare);
    fields.number("pad", steps.pad);
    fields.choice("filter", kFilterNames, steps.filter);
    fields.choice("channels", kChannelsNames, steps.channels);
    fields.choice("layout", kOrderNames, steps.order);
    fields.number("scale", steps.scale);
    numbers("mean", steps.mean);
    numbers("std", steps.deviation);
    fields.with("rounds_as_transformers", [&](const Json& value) { steps.roundsAsTransformers = value.get<bool>(); });
    fields.refuseOthers();
    steps.scalingIsOpen = std::ranges::none_of(std::array{"preset", "scale", "mean", "std"},
                                               [&](const char* key) { return object.contains(key); });
    steps.check();
    return steps;
}

Json jsonOf(const SoundSettings& sound) {
    Json json{{"sample_rate", sound.rate},
              {"features", nameIn(kFeaturesNames, sound.features)},
              {"normalize", sound.normalizes},
              {"length", sound.length},
              {"n_fft", sound.fft},
              {"hop_length", sound.hop},
              {"mels", sound.mels}};
    if (sound.normalizesPadding) json["normalize_padding"] = true;
    return json;
}

SoundSettings readSoundSettings(const Json& object) {
    Fields fields(object);
    SoundSettings sound;
    fields.number("sample_rate", sound.rate);
    fields.choice("features", kFeaturesNames, sound.features);
    fields.with("normalize", [&](const Json& value) { sound.normalizes = value.get<bool>(); });
    fields.with("normalize_padding", [&](const Json& value) { sound.normalizesPadding = value.get<bool>(); });
    fields.number("length", sound.length);
    fields.number("n_fft", sound.fft);
    fields.number("hop_length", sound.hop);
    fields.number("mels", sound.mels);
    fields.refuseOthers();
    sound.check();
    return sound;
}

Json jsonOf(const Provenance& provenance) {
    return {{"from", nameIn(kOriginNames, provenance.origin)},
            {"source", provenance.source},
            {"settings", provenance.values}};
}

Provenance readProvenance(const Json& object) {
    Fields fields(object);
    Provenance provenance;
    fields.choice("from", kOriginNames, provenance.origin);
    fields.with("source", [&](const Json& value) { value.get_to(provenance.source); });
    fields.with("settings", [&](const Json& value) { value.get_to(provenance.values); });
    fields.refuseOthers();
    return provenance;
}

}  // namespace ql
