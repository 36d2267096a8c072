// The image processors of Hugging Face transformers whose steps Quantlens can reproduce.
#pragma once

#include <cstdint>
#include <string_view>

namespace ql {

/// A configuration file does not spell out what its class does, nor the defaults of the keys that it omits.
struct ProcessorType {
    /// How a size that is given as `shortest_edge` becomes the size before the crop.
    enum class Resizing : uint8_t { Plain, ConvNext, Levit, PoolFormer };
    /// The default of `image_mean` and `image_std`.
    enum class Statistics : uint8_t { Half, ImageNet, Clip };

    std::string_view name;        // the class's, without `ImageProcessor`
    std::string_view modelTypes;  // the values of config.json's `model_type` that imply it, separated by spaces
    Statistics statistics;
    std::string_view defaults;      // a JSON object: the class's defaults, where they differ from the usual ones
    std::string_view fixed = "{}";  // a JSON object: the values that the class acts on, whatever a file says
    Resizing resizing = Resizing::Plain;
};

/// By a class's name, such as `ViTImageProcessorFast` or the older `ViTFeatureExtractor`. Null if it is not known.
const ProcessorType* processorNamed(std::string_view className);

/// The class that transformers takes when the file names none. Null if it is not known.
const ProcessorType* processorOfModelType(std::string_view modelType);

}  // namespace ql
