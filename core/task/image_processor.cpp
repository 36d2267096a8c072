#include "core/task/image_processor.h"

#include <cmath>

#include "core/task/processor_types.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

using Json = SideConfig::Json;
using Fit = Preprocessing::Fit;
using Resizing = ProcessorType::Resizing;

/// Returns the processor class that the file names, or else the one that the model's `model_type` implies. Returns null
/// if there is neither a class name nor a model type, and throws if the one that is given is unknown.
const ProcessorType* typeOf(const SideConfig& file, const Path& modelConfig) {
    if (file.has("/auto_map/AutoImageProcessor") || file.has("/auto_map/AutoFeatureExtractor"))
        unsupported("\"auto_map\" names the model's own Python code, whose steps are not known");
    for (const char* key : {"/image_processor_type", "/feature_extractor_type"}) {
        if (!file.has(key)) continue;
        const auto name = file.get<std::string>(key, "");
        const ProcessorType* type = processorNamed(name);
        if (type == nullptr) unsupported("the steps of {} are not known", shortened(name, 60));
        return type;
    }
    const std::string modelType = SideConfig::read(modelConfig).text("/model_type");
    const ProcessorType* type = processorOfModelType(modelType);
    if (type == nullptr && !modelType.empty())
        unsupported("it names no class, and the steps for a model of type '{}' are not known",
                    shortened(modelType, 60));
    return type;
}

/// Checks a file whose processor class is not known, and returns it unchanged. Throws if the meaning of a key, or a
/// default that is needed, would depend on the class.
SideConfig withoutClass(const SideConfig& file) {
    require(file.has("/size") || file.has("/image_mean") || file.has("/do_resize"),
            "this describes neither pictures nor sound");
    const std::string foreign = file.firstUnknownKey({"do_resize", "size", "resample", "do_center_crop", "crop_size",
                                                      "do_rescale", "rescale_factor", "do_normalize", "image_mean",
                                                      "image_std", "do_convert_rgb", "processor_class"});
    if (!foreign.empty()) unsupported("it names no class, so the meaning of \"{}\" is not known", foreign);
    if (!file.has("/do_normalize")) unsupported("it names no class, so the default of \"do_normalize\" is not known");
    if (file.has("/crop_size") && (!file.has("/do_center_crop") || (file.has("/size") && file.at("/size").is_number())))
        unsupported("it names no class, so it is not known how \"size\" and \"crop_size\" combine");
    return file;
}

/// Merges the file's values over its class's defaults, and then applies the values that the class fixes.
SideConfig withDefaults(const SideConfig& file, const ProcessorType& type) {
    static const std::array<Json, 3> kStatistics{
        Json{{"image_mean", 0.5}, {"image_std", 0.5}},
        Json{{"image_mean", {0.485, 0.456, 0.406}}, {"image_std", {0.229, 0.224, 0.225}}},
        Json{{"image_mean", {0.48145466, 0.4578275, 0.40821073}}, {"image_std", {0.26862954, 0.26130258, 0.27577711}}}};
    Json values = kStatistics[static_cast<size_t>(type.statistics)];
    values.update(Json::parse(type.defaults));
    for (const auto& [key, value] : file.root().items()) {
        const bool isIgnored = key == "default_to_square" || (key == "do_flip_channel_order" && !values.contains(key));
        if (!value.is_null() && !isIgnored) values[key] = value;
    }
    values.update(Json::parse(type.fixed));
    if (type.resizing == Resizing::Detr) {  // older files give the two edges as `size` and `max_size`
        if (values["size"].is_number())
            values["size"] = {{"shortest_edge", values["size"]},
                              {"longest_edge", values.value("max_size", Json(1333))}};
        values.erase("max_size");
    }
    return SideConfig(values);
}

void refuseOtherSteps(const SideConfig& config) {
    constexpr std::array<std::string_view, 8> kKnown{
        "do_resize",      "do_center_crop",        "do_rescale",       "do_normalize",
        "do_convert_rgb", "do_flip_channel_order", "do_reduce_labels", "do_convert_annotations"};
    constexpr std::array<std::string_view, 3> kOthers{"keep_aspect_ratio", "max_size", "pad_size"};
    for (const auto& [key, value] : config.root().items()) {
        const bool isOther =
            (key.starts_with("do_") && std::ranges::count(kKnown, key) == 0) || std::ranges::count(kOthers, key) > 0;
        if (isOther && !value.is_null() && value != false) unsupported("\"{}\" is not supported", key);
    }
}

struct Size {
    int64_t height = 0, width = 0;
    bool isShortestEdge = false;
};

Size sizeOf(const SideConfig& config, const std::string& key, bool numberIsEdge) {
    const auto field = [&](const char* name) { return config.get<int64_t>(key + name, 0); };
    require(config.has(key), "\"{}\" is missing", key.substr(1));
    const Json& size = config.at(key);
    if (size.is_number()) return {field(""), field(""), numberIsEdge};
    if (size.is_array()) return {field("/0"), field("/1")};
    for (const auto& [name, value] : size.items())
        if (name != "height" && name != "width" && name != "shortest_edge" && !value.is_null())
            unsupported("\"{}\" with \"{}\" is not supported", key.substr(1), name);
    const int64_t edge = field("/shortest_edge");
    return edge > 0 ? Size{edge, edge, true} : Size{field("/height"), field("/width")};
}

Size enlargedByCropShare(const Size& size, const SideConfig& config) {
    const double share = config.get("/crop_pct", 0.875);
    require(share >= 0.1 && share <= 1, "\"crop_pct\" must be from 0.1 to 1");
    const auto enlarged = [&](int64_t side) { return static_cast<int64_t>(static_cast<double>(side) / share); };
    return {enlarged(size.height), enlarged(size.width), size.isShortestEdge};
}

/// Sets the steps that resize a picture to `size`, and then cut `crop` from its centre.
void resizeAndCrop(const Size& size, const Size& crop, Preprocessing& steps) {
    require(std::min({size.height, size.width, crop.height, crop.width}) > 0, "a size must be positive");
    if (crop.isShortestEdge) unsupported("\"shortest_edge\" without a crop is not supported");
    if (crop.height > size.height || crop.height * size.width != crop.width * size.height)
        unsupported("a \"crop_size\" that is larger than \"size\", or of another shape, is not supported");
    std::tie(steps.height, steps.width) = std::pair(crop.height, crop.width);
    if (!size.isShortestEdge && crop.height == size.height) return;
    steps.fit = size.isShortestEdge ? Fit::Crop : Fit::StretchCrop;
    steps.cropShare = static_cast<double>(crop.height) / static_cast<double>(size.height);
    while (static_cast<double>(crop.height) / steps.cropShare < static_cast<double>(size.height) ||
           static_cast<double>(crop.width) / steps.cropShare < static_cast<double>(size.width))
        // Nudge the share down, so that floor(crop / share) gives `size` again despite floating-point error.
        steps.cropShare = std::nextafter(steps.cropShare, 0.0);
}

void readGeometry(const SideConfig& config, Resizing resizing, Preprocessing& steps) {
    constexpr int64_t kWarpsFrom = 384;  // from this size on, ConvNeXt stretches and does not crop
    const bool crops = config.get("/do_center_crop", false);
    if (!config.get("/do_resize", true)) {
        if (crops) unsupported("\"do_center_crop\" without \"do_resize\" is not supported");
        return;
    }
    if (resizing == Resizing::Detr && config.has("/size/longest_edge")) {
        steps.fit = Fit::ShorterSide;
        steps.height = config.get<int64_t>("/size/shortest_edge", 0);
        steps.width = config.get<int64_t>("/size/longest_edge", 0);
        require(steps.height > 0 && steps.height <= steps.width,
                "\"shortest_edge\" must be from 1 to \"longest_edge\"");
        return;
    }
    Size size = sizeOf(config, "/size", !config.get("/default_to_square", true));
    Size crop = crops ? sizeOf(config, "/crop_size", false) : size;
    if (resizing == Resizing::ConvNext) {
        require(size.isShortestEdge, "\"size\" must give the \"shortest_edge\"");
        if (crops && (crop.height != size.height || crop.width != size.width))
            unsupported("a second crop, by \"crop_size\", is not supported");
        crop = {size.height, size.width};
        size = size.height < kWarpsFrom ? enlargedByCropShare(size, config) : crop;
    } else if (resizing == Resizing::Levit && size.isShortestEdge) {
        size.height = size.width = static_cast<int64_t>(256.0 / 224 * static_cast<double>(size.height));
    } else if (resizing == Resizing::PoolFormer) {
        size.isShortestEdge = size.height == size.width;
        if (!crops) unsupported("\"crop_pct\" without \"do_center_crop\" is not supported");
        size = enlargedByCropShare(size, config);
    }
    const int64_t multiple = std::max<int64_t>(config.get<int64_t>("/ensure_multiple_of", 1), 1);
    if (size.height % multiple != 0 || size.width % multiple != 0)
        unsupported("a \"size\" that \"ensure_multiple_of\" would change is not supported");
    resizeAndCrop(size, crop, steps);
}

/// Validates the steps, after collapsing a mean or std of three equal values to one, which also fits a grey input.
Preprocessing finished(Preprocessing steps) {
    for (std::vector<double>* values : {&steps.mean, &steps.deviation})
        if (values->size() == 3 && std::ranges::count(*values, values->front()) == 3) values->resize(1);
    steps.check();
    return steps;
}

}  // namespace

Preprocessing stepsOfImageProcessor(const SideConfig& file, const Path& modelConfig) {
    constexpr int64_t kBilinear = 2;
    constexpr int64_t kBicubic = 3;
    const ProcessorType* type = typeOf(file, modelConfig);
    const SideConfig config = type != nullptr ? withDefaults(file, *type) : withoutClass(file);
    refuseOtherSteps(config);
    Preprocessing steps{.roundsAsTransformers = true};
    readGeometry(config, type != nullptr ? type->resizing : Resizing::Plain, steps);
    const int64_t filter = config.get("/resample", kBilinear);
    if (filter != kBilinear && filter != kBicubic)
        unsupported("\"resample\" {} is not supported; 2 (bilinear) and 3 (bicubic) are", filter);
    steps.filter = filter == kBicubic ? Preprocessing::Filter::Bicubic : Preprocessing::Filter::Bilinear;
    steps.scale = config.get("/do_rescale", true) ? config.get("/rescale_factor", steps.scale) : 1;
    if (config.get("/do_normalize", true))
        std::tie(steps.mean, steps.deviation) = std::pair(config.numbers("/image_mean"), config.numbers("/image_std"));
    if (config.get("/do_flip_channel_order", false)) steps.channels = Preprocessing::Channels::Bgr;
    return finished(steps);
}

Preprocessing stepsOfTimm(const SideConfig& config) {
    const auto filter = config.get<std::string>("/interpolation", "bicubic");
    if (filter != "bilinear" && filter != "bicubic")
        unsupported("\"interpolation\" is supported only as \"bilinear\" and \"bicubic\"");
    const auto mode = config.get<std::string>("/crop_mode", "center");
    if (mode != "center" && mode != "squash")
        unsupported("\"crop_mode\" is supported only as \"center\" and \"squash\"");
    Preprocessing steps{
        .filter = filter == "bicubic" ? Preprocessing::Filter::Bicubic : Preprocessing::Filter::Bilinear,
        .mean = config.numbers("/mean"),
        .deviation = config.numbers("/std")};
    const Size crop{config.get<int64_t>("/input_size/1", 0), config.get<int64_t>("/input_size/2", 0)};
    resizeAndCrop(enlargedByCropShare({crop.height, crop.width, mode == "center"}, config), crop, steps);
    return finished(steps);
}

}  // namespace ql
