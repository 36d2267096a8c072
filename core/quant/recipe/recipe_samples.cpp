#include "core/quant/recipe/recipe_samples.h"

namespace ql {
namespace {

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

bool isFile(const std::string& source) { return !source.empty() && !namesNoise(source); }

auto countsOf(auto& recipe) {
    return std::array{std::pair("window", &recipe.text.window), std::pair("max_tokens", &recipe.text.maxTokens),
                      std::pair("max_samples", &recipe.maxSamples)};
}

std::string columnOf(const Json& value) { return value.is_number_unsigned() ? value.dump() : value.get<std::string>(); }

}  // namespace

void writeSampleFields(const Recipe& recipe, const Path& folder, Json& json) {
    for (Recipe named = recipe; const auto& [key, source] : named.paths())
        if (!source->empty())
            json[key] = isFile(*source) && !folder.empty()
                            ? std::filesystem::proximate(*source, folder).generic_string()
                            : *source;
    if (!recipe.text.columns.empty()) json["text_columns"] = recipe.text.columns;
    if (!recipe.labelColumn.empty()) json["label_column"] = recipe.labelColumn;
    if (recipe.preprocessing) json["preprocessing"] = jsonOf(*recipe.preprocessing);
    if (recipe.sound) json["sound"] = jsonOf(*recipe.sound);
    for (const auto& [key, count] : countsOf(recipe))
        if (*count > 0) json[key] = *count;
    if (recipe.measure != Measure::Auto) json["measure"] = nameIn(kMeasureNames, recipe.measure);
}

void readSampleFields(Fields& fields, const Path& folder, Recipe& recipe) {
    for (const auto& entry : recipe.paths()) {
        fields.with(entry.first, [&](const Json& value) {
            const auto source = value.get<std::string>();
            *entry.second = isFile(source) ? (folder / source).lexically_normal().string() : source;
        });
    }
    for (const auto& entry : countsOf(recipe)) {
        fields.with(entry.first, [&](const Json& value) {
            require(value.is_number_unsigned() && value > 0 && value <= INT32_MAX, "it must be a whole number from 1");
            *entry.second = value.get<int64_t>();
        });
    }
    fields.with("text_columns", [&](const Json& value) {
        require(!value.is_object(), "expected a list in brackets");
        for (const Json& column : value)
            recipe.text.columns.push_back(columnOf(column));  // one alone is a list of itself
    });
    fields.with("label_column", [&](const Json& value) { recipe.labelColumn = columnOf(value); });
    fields.with("preprocessing", [&](const Json& value) { recipe.preprocessing = readPreprocessing(value); });
    fields.with("sound", [&](const Json& value) { recipe.sound = readSoundSettings(value); });
    fields.choice("measure", kMeasureNames, recipe.measure);
}

}  // namespace ql
