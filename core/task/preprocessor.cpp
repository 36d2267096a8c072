#include "core/task/preprocessor.h"

#include "core/task/image_processor.h"
#include "core/task/side_files.h"

namespace ql {
namespace {

bool describesSound(const SideConfig& config) {
    const std::string type = config.text("/feature_extractor_type");
    return config.has("/sampling_rate") || config.has("/feature_size") || type.starts_with("Whisper") ||
           type.starts_with("Wav2Vec2");
}

/// Returns the JSON pointer of the object in which processor_config.json nests a medium's settings, or an empty string
/// if the file has no such object.
std::string sectionOf(const SideConfig& config, Medium medium) {
    if (medium == Medium::Pictures) return config.has("/image_processor") ? "/image_processor" : "";
    for (const char* section : {"/feature_extractor", "/audio_processor"})
        if (config.has(section)) return section;
    return "";
}

/// Returns the class name of a feature extractor. Older files name no class, so it is then inferred from their keys. If
/// that fails, the result is a description for the error message.
std::string extractorOf(const SideConfig& config) {
    if (std::string named = config.text("/feature_extractor_type"); !named.empty()) return named;
    const auto hasOnly = [&](std::vector<std::string_view> keys) {
        keys.insert(keys.end(), {"feature_size", "sampling_rate", "padding_side", "padding_value", "processor_class",
                                 "return_attention_mask"});
        return config.firstUnknownKey(keys).empty();
    };
    if (hasOnly({"do_normalize"}) && config.has("/do_normalize")) return "Wav2Vec2FeatureExtractor";
    if (hasOnly({"chunk_length", "n_fft", "hop_length", "n_samples", "nb_max_frames"}) && config.has("/chunk_length"))
        return "WhisperFeatureExtractor";
    return "a feature extractor without a \"feature_extractor_type\"";
}

SoundSettings soundOf(const SideConfig& config) {
    SoundSettings settings;
    settings.rate = config.get("/sampling_rate", settings.rate);
    if (const std::string extractor = extractorOf(config); extractor == "WhisperFeatureExtractor") {
        settings.features = SoundSettings::Features::LogMel;
        settings.mels = config.get<int64_t>("/feature_size", 80);
        settings.fft = config.get("/n_fft", settings.fft);
        settings.hop = config.get("/hop_length", settings.hop);
        settings.length = config.get<int64_t>("/chunk_length", 30) * settings.rate;
    } else if (extractor == "Wav2Vec2FeatureExtractor") {
        settings.features = SoundSettings::Features::Waveform;
        settings.normalizes = config.get("/do_normalize", true);
        settings.normalizesPadding = settings.normalizes && !config.get("/return_attention_mask", false);
    } else {
        unsupported("{} is not supported; Whisper's and Wav2Vec2's are", extractor);
    }
    if (config.get("/padding_value", 0.0) != 0 || config.get<std::string>("/padding_side", "right") != "right" ||
        config.get("/dither", 0.0) != 0)
        unsupported("\"padding_value\", \"padding_side\" and \"dither\" are supported only as 0, \"right\" and 0");
    settings.check();
    return settings;
}

}  // namespace

Path preprocessorFileOf(const Path& model, Medium medium) {
    for (const Path& folder : sideFolders(model)) {
        // As in transformers, a section of processor_config.json wins over the older file.
        Path nested = fileIn(folder, "processor_config.json");
        if (!sectionOf(SideConfig::read(nested), medium).empty()) return nested;
        Path flat = fileIn(folder, "preprocessor_config.json");
        if (!flat.empty() && describesSound(SideConfig::read(flat)) == (medium == Medium::Sound)) return flat;
        Path config = fileIn(folder, "config.json");
        if (medium == Medium::Pictures && SideConfig::read(config).has("/pretrained_cfg")) return config;
    }
    return {};
}

Preparation readPreprocessor(const Path& path, Medium preferred) {
    const SideConfig file = SideConfig::read(path);
    Preparation found = concerning(path, [&]() -> Preparation {
        if (file.has("/pretrained_cfg")) return {.preprocessing = stepsOfTimm(SideConfig(file.at("/pretrained_cfg")))};
        std::string section = sectionOf(file, preferred);
        if (section.empty()) section = sectionOf(file, preferred == Medium::Sound ? Medium::Pictures : Medium::Sound);
        const SideConfig config(file.at(section));
        if (describesSound(config)) return {.sound = soundOf(config)};
        return {.preprocessing = stepsOfImageProcessor(config, fileIn(path.parent_path(), "config.json"))};
    });
    const auto settings =
        found.sound ? settingsOf(*found.sound) : settingsOf(found.preprocessing.value_or(Preprocessing()));
    found.provenance = Provenance::of(settings, Origin::SideFile, fileNameOf(path));
    return found;
}

Preparation followPreprocessor(const Path& path, Medium preferred, const Progress& progress) {
    Preparation found = readPreprocessor(path, preferred);
    if (found.preprocessing) progress.warn(formatted("following {}: {}", path, found.preprocessing->describe()));
    if (found.sound) progress.warn(formatted("following {}: {}", path, found.sound->describe()));
    return found;
}

Preparation followPreprocessorOf(const Path& model, Medium medium, const Progress& progress) {
    const Path path = preprocessorFileOf(model, medium);
    if (path.empty()) return {};
    try {
        return followPreprocessor(path, medium, progress);
    } catch (const Error& error) {
        fail(error.kind(), "{}. Give the samples as arrays that the model's own code prepared{}", error.what(),
             medium == Medium::Pictures ? ", or state the steps, starting with --preset" : "");
    }
}

}  // namespace ql
