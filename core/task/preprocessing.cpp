#include "core/task/preprocessing.h"

#include <cmath>

#include "core/support/choices.h"

namespace ql {

void Preprocessing::check() const {
    constexpr int64_t kLargest = 16384;
    require(width >= 0 && height >= 0 && std::max(width, height) <= kLargest && (width == 0) == (height == 0),
            "the width and the height must both be from 1 to {}", kLargest);
    require(cropShare >= 0.1 && cropShare <= 1, "the crop's share must be from 0.1 to 1");
    require(pad >= 0 && pad <= 255, "the padding's grey must be from 0 to 255");
    require(std::isfinite(scale) && scale != 0, "the scale must be a number other than 0");
    for (const std::vector<double>* values : {&mean, &deviation})
        require((values->size() == 1 || values->size() == 3 || values->size() == 4) &&
                    std::ranges::all_of(*values, [](double value) { return std::isfinite(value); }),
                "mean and std each take one number, or three, or four with the alpha");
    require(std::ranges::count(deviation, 0) == 0, "std must not be 0");
}

Preprocessing Preprocessing::withScalingOf(const Preprocessing& other) const {
    Preprocessing steps = *this;
    steps.scale = other.scale;
    steps.mean = other.mean;
    steps.deviation = other.deviation;
    steps.scalingIsOpen = other.scalingIsOpen;
    return steps;
}

std::string Preprocessing::describe() const {
    const auto listed = [](const std::vector<double>& numbers) {
        std::vector<std::string> parts(numbers.size());
        std::ranges::transform(numbers, parts.begin(), [](double number) { return formatted("{:g}", number); });
        return joinText(parts, " ");
    };
    return formatted("{}{}{}, {}{}, scale 1/{:g}, mean {}, std {}",
                     width > 0 ? formatted("{}×{}, ", width, height) : "", nameIn(kFitNames, fit),
                     crops() ? formatted(" keeping {:g}", cropShare) : "", nameIn(kFilterNames, filter),
                     channels == Channels::Bgr ? ", BGR" : "", 1 / scale, listed(mean), listed(deviation));
}

Preprocessing presetNamed(std::string_view name) {
    const std::array<Preprocessing, kPresetNames.size()> presets{{
        {},
        {.fit = Preprocessing::Fit::Crop,
         .cropShare = 0.875,
         .mean = {0.485, 0.456, 0.406},
         .deviation = {0.229, 0.224, 0.225}},
        {.fit = Preprocessing::Fit::Letterbox},
        {.mean = {0.5}, .deviation = {0.5}},
        {.scale = 1},
    }};
    return presets[parseChoice<size_t>(name, kPresetNames, "preset")];
}

}  // namespace ql
