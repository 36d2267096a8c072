// tests/models/processors.py compares every row with transformers. Add a class only if it passes there.
#include "core/task/processor_types.h"

#include <algorithm>
#include <array>

#include "kernels/text.h"

namespace ql {
namespace {

using enum ProcessorType::Statistics;
using Resizing = ProcessorType::Resizing;

constexpr std::string_view kBicubicCrop =
    R"({"size": 224, "default_to_square": false, "do_center_crop": true, "crop_size": 224, "resample": 3})";
constexpr std::string_view kBilinearCrop =
    R"({"size": 256, "default_to_square": false, "do_center_crop": true, "crop_size": 224})";
constexpr std::string_view kDetrSize = R"({"size": {"shortest_edge": 800, "longest_edge": 1333}})";
// The DETRs pad to the largest picture of a batch, which changes nothing when all pictures have one size.
constexpr std::string_view kNeverPads = R"({"do_center_crop": false, "do_pad": false})";
constexpr std::string_view kNeverCrops = R"({"do_center_crop": false})";

constexpr auto kTypes = std::to_array<ProcessorType>({
    {"Beit", "beit data2vec-vision", Half, R"({"size": 224, "crop_size": 224, "resample": 3})"},
    {"Bit", "bit dinov2 focalnet hiera pixio", Clip, kBicubicCrop},
    {"Blip", "blip blip-2 instructblip", Clip, R"({"size": 384, "resample": 3})"},
    {"ChineseCLIP", "chinese_clip", Clip, kBicubicCrop},
    {"CLIP", "clip aimv2 aimv2_vision_model altclip git groupvit metaclip_2 mlcd", Clip, kBicubicCrop},
    {"ConditionalDetr", "conditional_detr dab-detr", ImageNet, kDetrSize, kNeverPads, Resizing::Detr},
    {"ConvNext", "convnext convnextv2 cvt regnet resnet", Half,
     R"({"size": 384, "default_to_square": false, "crop_pct": 0.875, "resample": 3})", "{}", Resizing::ConvNext},
    {"DeformableDetr", "deformable_detr", ImageNet, kDetrSize, kNeverPads, Resizing::Detr},
    {"DeiT", "deit", Half, R"({"size": 256, "do_center_crop": true, "crop_size": 224, "resample": 3})"},
    {"Detr", "detr table-transformer", ImageNet, kDetrSize, kNeverPads, Resizing::Detr},
    {"DINOv3ViT", "dinov3_vit", ImageNet, R"({"size": 224})"},
    {"DPT", "dpt depth_anything", Half, R"({"size": 384, "resample": 3})"},
    {"Gemma3", "gemma3", Half, R"({"size": 224})", kNeverCrops},
    {"LayoutLMv3", "layoutlmv3", Half, R"({"size": 224})"},
    {"Levit", "levit", ImageNet, kBicubicCrop, "{}", Resizing::Levit},
    {"Llava", "llava", Clip, kBicubicCrop},
    {"MobileNetV1", "mobilenet_v1", Half, kBilinearCrop},
    {"MobileNetV2", "mobilenet_v2", Half, kBilinearCrop},
    {"MobileViT", "mobilevit mobilevitv2", Half,
     R"({"size": 224, "default_to_square": false, "do_center_crop": true, "crop_size": 256, "resample": 3,
         "do_flip_channel_order": true})",
     R"({"do_normalize": false})"},
    {"OwlViT", "owlvit", Clip, R"({"size": 768, "crop_size": 768, "resample": 3})"},
    {"PoolFormer", "poolformer", ImageNet,
     R"({"size": 224, "default_to_square": false, "do_center_crop": true, "crop_size": 224, "resample": 3,
         "crop_pct": 0.9})",
     "{}", Resizing::PoolFormer},
    {"Pvt", "pvt pvt_v2", ImageNet, R"({"size": 224, "resample": 3})"},
    {"RTDetr", "rt_detr", ImageNet, R"({"size": [640, 640], "default_to_square": false, "do_normalize": false})",
     kNeverPads},
    {"Sam2", "sam2 edgetam", ImageNet, R"({"size": 1024})"},
    {"Sam3", "sam3", Half, R"({"size": 1008})"},
    {"Segformer", "segformer upernet", ImageNet, R"({"size": 512})", kNeverCrops},
    {"Siglip", "siglip paligemma", Half, R"({"size": [224, 224], "default_to_square": false, "resample": 3})"},
    {"ViT", "vit clipseg dinat ijepa mgp-str swiftformer swin swinv2 trocr vit_mae vit_msn", Half, R"({"size": 224})"},
});

template <class Test>
const ProcessorType* findType(const Test& test) {
    const auto found = std::ranges::find_if(kTypes, test);
    return found != kTypes.end() ? &*found : nullptr;
}

}  // namespace

const ProcessorType* processorNamed(std::string_view className) {
    return findType([&](const ProcessorType& type) {
        if (!className.starts_with(type.name)) return false;
        const std::string_view ending = className.substr(type.name.size());
        return ending == "ImageProcessor" || ending == "ImageProcessorFast" || ending == "FeatureExtractor";
    });
}

const ProcessorType* processorOfModelType(std::string_view modelType) {
    return findType([word = formatted(" {} ", modelType)](const ProcessorType& type) {
        return formatted(" {} ", type.modelTypes).find(word) != std::string::npos;
    });
}

}  // namespace ql
