// The image processors of Hugging Face transformers whose steps Quantlens can reproduce.
#pragma once

#include <cstdint>
#include <string_view>

namespace ql {

/// What one image processor class does. A configuration file spells out neither its class's behaviour nor the defaults
/// of the keys that it omits, so they are recorded here.
struct ProcessorType {
    /// How a size that is given as `shortest_edge` becomes the size before the crop.
    enum class Resizing : uint8_t { Plain, ConvNext, Levit, PoolFormer, Detr };
    /// The default of `image_mean` and `image_std`.
    enum class Statistics : uint8_t { Half, ImageNet, Clip };

    std::string_view name;  // the class name, without the suffix `ImageProcessor`
    /// The values of config.json's `model_type` that imply this class, separated by spaces.
    std::string_view modelTypes;
    Statistics statistics;
    std::string_view defaults;      // a JSON object: the class's defaults, where they differ from the usual ones
    std::string_view fixed = "{}";  // a JSON object: values that the class uses, whatever a file says
    Resizing resizing = Resizing::Plain;
};

/// Looks a class up by a name such as `ViTImageProcessorFast` or the older `ViTFeatureExtractor`. Returns null if the
/// class is unknown.
const ProcessorType* processorNamed(std::string_view className);

/// Returns the class that transformers uses for this `model_type` when the file names none, or null if it is unknown.
const ProcessorType* processorOfModelType(std::string_view modelType);

}  // namespace ql
