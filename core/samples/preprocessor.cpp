#include "core/samples/preprocessor.h"

#include <cmath>
#include <format>
#include <nlohmann/json.hpp>

#include "core/samples/side_files.h"

namespace ql {
namespace {

using Json = nlohmann::json;
using Fit = Preprocessing::Fit;

class Config {
public:
    explicit Config(const Path& path) : root_(Json::parse(readSideFile(path), nullptr, false)) {
        require(root_.is_object(), "this is not a JSON object");
        kind_ = get<std::string>("/image_processor_type", get<std::string>("/feature_extractor_type", ""));
    }

    bool has(const char* pointer) const {
        return root_.contains(Json::json_pointer(pointer)) && !at(pointer).is_null();
    }
    const Json& at(const char* pointer) const { return root_.at(Json::json_pointer(pointer)); }
    const Json& root() const { return root_; }
    const std::string& kind() const { return kind_; }
    bool isAny(std::initializer_list<std::string_view> kinds) const {
        return std::ranges::any_of(kinds, [&](std::string_view start) { return kind_.starts_with(start); });
    }

    template <class T>
    T get(const char* pointer, T usual) const {
        if (!has(pointer)) return usual;
        const Json& value = at(pointer);
        if constexpr (std::is_same_v<T, int64_t>)
            require(value.is_number_integer() && value >= 0 && value <= INT32_MAX, "\"{}\" must be a whole number",
                    pointer + 1);
        try {
            return value.get<T>();
        } catch (const Json::type_error&) {
            invalid("\"{}\" cannot be of type {}", pointer + 1, value.type_name());
        }
    }
    std::vector<double> numbers(const char* pointer) const {
        require(has(pointer), "\"{}\" is missing", pointer + 1);
        return at(pointer).is_array() ? get<std::vector<double>>(pointer, {}) : std::vector{get(pointer, 0.0)};
    }

private:
    Json root_;
    std::string kind_;
};

struct Size {
    int64_t height = 0, width = 0;
    bool isShortestEdge = false;
};

Size sizeOf(const Config& config, const std::string& key, bool numberIsEdge) {
    const auto field = [&](const char* name) { return config.get<int64_t>((key + name).c_str(), 0); };
    require(config.has(key.c_str()), "\"{}\" is missing", key.substr(1));
    const Json& size = config.at(key.c_str());
    if (size.is_number()) return {field(""), field(""), numberIsEdge};
    if (size.is_array()) return {field("/0"), field("/1")};
    for (const auto& [name, value] : size.items())
        if (name != "height" && name != "width" && name != "shortest_edge" && !value.is_null())
            unsupported("\"{}\" with \"{}\" is not supported", key.substr(1), name);
    const int64_t edge = field("/shortest_edge");
    return edge > 0 ? Size{edge, edge, true} : Size{field("/height"), field("/width")};
}

void refuseOtherSteps(const Config& config) {
    constexpr std::array<std::string_view, 8> kKnown{
        "do_resize",      "do_center_crop",        "do_rescale",       "do_normalize",
        "do_convert_rgb", "do_flip_channel_order", "do_reduce_labels", "do_convert_annotations"};
    constexpr std::array<std::string_view, 7> kOthers{"keep_aspect_ratio",   "size_divisor", "rescale_offset",
                                                      "include_top",         "max_size",     "min_pixels",
                                                      "image_grid_pinpoints"};
    for (const auto& [key, value] : config.root().items()) {
        const bool isOther =
            (key.starts_with("do_") && std::ranges::count(kKnown, key) == 0) || std::ranges::count(kOthers, key) > 0;
        if (isOther && !value.is_null() && value != false) unsupported("\"{}\" is not supported", key);
    }
    // These resize in ways of their own, which their files do not spell out.
    if (config.isAny(
            {"Levit", "PoolFormer", "Perceiver", "Detr", "ConditionalDetr", "DeformableDetr", "Yolos", "Timm"}))
        unsupported("{} is not supported", config.kind());
}

void readGeometry(const Config& config, Preprocessing& steps) {
    constexpr int64_t kWarpsFrom = 384;  // ConvNeXt does not crop so large a picture
    const bool isConvNext = config.isAny({"ConvNext"}) || config.has("/crop_pct");
    const bool crops = !isConvNext && config.get("/do_center_crop", config.has("/crop_size") && !config.isAny({"ViT"}));
    if (!config.get("/do_resize", true)) {
        if (crops) unsupported("\"do_center_crop\" without \"do_resize\" is not supported");
        return;
    }
    Size size =
        sizeOf(config, "/size",
               isConvNext || config.isAny({"CLIP", "ChineseCLIP", "Bit", "MobileNet", "MobileViT", "ViTHybrid"}));
    const Size crop = crops ? sizeOf(config, "/crop_size", false) : size;
    require(std::min({size.height, size.width, crop.height, crop.width}) > 0, "a size must be positive");
    std::tie(steps.height, steps.width) = std::pair(crop.height, crop.width);
    if (isConvNext && size.height >= kWarpsFrom) return;
    if (isConvNext) {
        const double share = config.get("/crop_pct", 0.875);
        require(share >= 0.1 && share <= 1, "\"crop_pct\" must be from 0.1 to 1");
        size.height = size.width = static_cast<int64_t>(static_cast<double>(size.height) / share);
    } else if (!crops) {
        if (size.isShortestEdge) unsupported("\"shortest_edge\" without a crop is not supported");
        return;
    }
    if (crop.height > size.height || crop.height * size.width != crop.width * size.height)
        unsupported("a \"crop_size\" that is larger than \"size\", or of another shape, is not supported");
    if (!size.isShortestEdge && crop.height == size.height) return;
    steps.fit = size.isShortestEdge ? Fit::Crop : Fit::StretchCrop;
    steps.cropShare = static_cast<double>(crop.height) / static_cast<double>(size.height);
    while (static_cast<double>(crop.height) / steps.cropShare < static_cast<double>(size.height) ||
           static_cast<double>(crop.width) / steps.cropShare < static_cast<double>(size.width))
        steps.cropShare = std::nextafter(steps.cropShare, 0.0);  // so that the quotient does not round down
}

Preprocessing picturesOf(const Config& config) {
    constexpr int64_t kBilinear = 2;
    constexpr int64_t kBicubic = 3;
    refuseOtherSteps(config);
    Preprocessing steps{.roundsAsTransformers = true};
    readGeometry(config, steps);
    const int64_t filter = config.get(
        "/resample", config.isAny({"CLIP", "Bit", "DeiT", "Beit", "Siglip", "ConvNext"}) ? kBicubic : kBilinear);
    if (filter != kBilinear && filter != kBicubic)
        unsupported("\"resample\" {} is not supported; 2 (bilinear) and 3 (bicubic) are", filter);
    steps.filter = filter == kBicubic ? Preprocessing::Filter::Bicubic : Preprocessing::Filter::Bilinear;
    steps.scale = config.get("/do_rescale", true) ? config.get("/rescale_factor", steps.scale) : 1;
    if (config.get("/do_normalize", config.has("/image_mean")))
        std::tie(steps.mean, steps.deviation) = std::pair(config.numbers("/image_mean"), config.numbers("/image_std"));
    if (config.get("/do_flip_channel_order", false)) steps.channels = Preprocessing::Channels::Bgr;
    for (std::vector<double>* values : {&steps.mean, &steps.deviation})
        if (values->size() == 3 && std::ranges::count(*values, values->front()) == 3) values->resize(1);
    steps.check();
    return steps;
}

SoundSettings soundOf(const Config& config) {
    SoundSettings settings;
    settings.rate = config.get("/sampling_rate", settings.rate);
    if (config.get("/padding_value", 0.0) != 0 || config.get<std::string>("/padding_side", "right") != "right" ||
        config.get("/dither", 0.0) != 0)
        unsupported("\"padding_value\", \"padding_side\" and \"dither\" are supported only as 0, \"right\" and 0");
    if (config.isAny({"Whisper"}) || (config.kind().empty() && config.has("/n_fft"))) {
        settings.features = SoundSettings::Features::LogMel;
        settings.mels = config.get<int64_t>("/feature_size", 80);
        settings.fft = config.get("/n_fft", settings.fft);
        settings.hop = config.get("/hop_length", settings.hop);
        settings.length = config.get<int64_t>("/chunk_length", 30) * settings.rate;
    } else if (config.isAny({"Wav2Vec2Feature"}) ||
               (config.kind().empty() && config.get<int64_t>("/feature_size", 1) == 1)) {
        settings.features = SoundSettings::Features::Waveform;
        settings.normalizes = config.get("/do_normalize", true);
    } else {
        unsupported("{} is not supported; Whisper's and Wav2Vec2's are",
                    config.kind().empty() ? "this feature extractor" : config.kind());
    }
    settings.check();
    return settings;
}

}  // namespace

Path preprocessorFileOf(const Path& model) { return sideFile(model, "preprocessor_config.json"); }

Preprocessor readPreprocessor(const Path& path) {
    return concerning(path.string(), [&] {
        const Config config(path);
        if (config.has("/sampling_rate") || config.isAny({"Whisper", "Wav2Vec2"}))
            return Preprocessor{.sound = soundOf(config)};
        require(config.has("/size") || config.has("/image_mean") || config.has("/do_resize"),
                "this describes neither pictures nor sound");
        return Preprocessor{.pictures = picturesOf(config)};
    });
}

Preprocessor followPreprocessor(const Path& path, const Progress& progress) {
    Preprocessor found = readPreprocessor(path);
    progress.warn(std::format("following {}: {}", path.string(),
                              found.pictures ? found.pictures->describe() : found.sound->describe()));
    return found;
}

}  // namespace ql
