// How a picture becomes a model's input.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ql {

struct Preprocessing {
    enum class Fit : uint8_t { Stretch, Crop, Letterbox, StretchCrop, ShorterSide };
    enum class Filter : uint8_t { Bilinear, Bicubic };
    enum class Channels : uint8_t { Auto, Rgb, Bgr, Grey };
    enum class Order : uint8_t { Auto, Nchw, Nhwc };

    int64_t width = 0, height = 0;  // 0 for the model's size, or if that is dynamic, each picture's own
    /// ShorterSide keeps a picture's proportions, as DETR does. Its shorter side gets the smaller of `width` and
    /// `height`, unless its longer side would then exceed the larger of them.
    Fit fit = Fit::Stretch;
    double cropShare = 1;  // the fraction of the resized picture's shorter side that the crop keeps
    int64_t pad = 114;     // the grey level of a letterbox's bars, from 0 to 255
    Filter filter = Filter::Bilinear;
    Channels channels = Channels::Auto;
    Order order = Order::Auto;
    // A float input gets (byte × scale − mean) / deviation; an integer input gets the bytes.
    double scale = 1.0 / 255;
    std::vector<double> mean{0}, deviation{1};  // one for all channels, or one for each in the model's order
    /// Reproduces the rounding of transformers: resizing uses Pillow's fixed-point arithmetic, and a centre crop's
    /// offset is rounded down, where torchvision rounds it to even.
    bool roundsAsTransformers = false;
    /// Set while `scale`, `mean` and `deviation` are unknown. They then hold defaults, which map pixels to 0 to 1.
    bool scalingIsOpen = false;

    /// Returns a copy of these steps with the `scale`, `mean`, `deviation` and `scalingIsOpen` of `other`.
    Preprocessing withScalingOf(const Preprocessing& other) const;
    bool crops() const { return fit == Fit::Crop || fit == Fit::StretchCrop; }
    /// Returns a summary such as `224×224, crop keeping 0.875, bicubic, …`.
    std::string describe() const;
    /// Throws if a setting is out of range.
    void check() const;
    bool operator==(const Preprocessing&) const = default;
};

constexpr std::array<std::string_view, 5> kFitNames{"stretch", "crop", "letterbox", "stretch-crop", "shorter-side"};
constexpr std::array<std::string_view, 2> kFilterNames{"bilinear", "bicubic"};
constexpr std::array<std::string_view, 4> kChannelsNames{"auto", "rgb", "bgr", "grey"};
constexpr std::array<std::string_view, 3> kOrderNames{"auto", "nchw", "nhwc"};
constexpr std::array<std::string_view, 5> kPresetNames{"unit", "imagenet", "yolo", "signed", "bytes"};

Preprocessing presetNamed(std::string_view name);

}  // namespace ql
