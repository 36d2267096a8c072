#include "core/engine/registry.h"
#include "kernels/movement.h"
#include "kernels/resample.h"

namespace ql {
namespace {

/// The resizing of one axis. Coordinates are computed in float32, as runtimes do, because rounding near a tie decides
/// which element is nearest.
struct AxisResize {
    size_t axis;
    int64_t from, to;
    float scale;
    float cropStart = 0, cropEnd = 1;

    float source(int64_t position, const std::string& mode) const {
        const auto x = static_cast<float>(position);
        const auto last = static_cast<float>(from - 1);
        if (mode == "asymmetric") return x / scale;
        if (mode == "align_corners") return to == 1 ? 0 : x * last / static_cast<float>(to - 1);
        if (mode == "tf_half_pixel_for_nn") return (x + 0.5F) / scale;
        if (mode == "tf_crop_and_resize")
            return to > 1 ? cropStart * last + x * (cropEnd - cropStart) * last / static_cast<float>(to - 1)
                          : (cropStart + cropEnd) * last / 2;
        const float centred = (x + 0.5F) / scale - 0.5F;
        if (mode == "pytorch_half_pixel") return to > 1 ? centred : 0;
        if (mode == "half_pixel_symmetric")
            return centred + (last + 1) / 2 * (1 - static_cast<float>(to) / (scale * (last + 1)));
        return centred;
    }
};

int64_t lengthOf(float length) {
    require(length >= 0 && length < kMaxElements, "a scale gives a length of {:g}", length);
    return static_cast<int64_t>(length);
}

std::vector<AxisResize> bySizes(const Call& call, const Shape& axes) {
    const Shape sizes = call[3].values<int64_t>();
    require(sizes.size() == axes.size() && elementCount(sizes) >= 0, "sizes {} do not fit shape {}", sizes,
            call[0].shape());
    std::vector<AxisResize> resizes;
    for (size_t i = 0; i < axes.size(); ++i) {
        const int64_t from = call[0].dim(axes[i]);
        resizes.push_back({normalAxis(axes[i], call[0].rank()), from, sizes[i],
                           from == 0 ? 1 : static_cast<float>(sizes[i]) / static_cast<float>(from)});
    }
    if (const std::string policy = call.node.word("keep_aspect_ratio_policy", "stretch");
        policy != "stretch" && !resizes.empty()) {
        const auto [least, greatest] = std::ranges::minmax(resizes, {}, &AxisResize::scale);
        for (AxisResize& resize : resizes) {
            resize.scale = policy == "not_larger" ? least.scale : greatest.scale;
            resize.to = lengthOf(std::round(resize.scale * static_cast<float>(resize.from)));
        }
    }
    return resizes;
}

std::vector<AxisResize> byScales(const Call& call, const Shape& axes, const std::vector<float>& scales) {
    require(scales.size() == axes.size(), "{} scales do not fit shape {}", scales.size(), call[0].shape());
    std::vector<AxisResize> resizes;
    for (size_t i = 0; i < axes.size(); ++i) {
        const int64_t from = call[0].dim(axes[i]);
        const float length = scales[i] * static_cast<float>(from);
        resizes.push_back({normalAxis(axes[i], call[0].rank()), from, lengthOf(length), scales[i]});
    }
    return resizes;
}

int64_t nearest(double coordinate, const std::string& rounding) {
    if (rounding == "floor") return static_cast<int64_t>(std::floor(coordinate));
    if (rounding == "ceil") return static_cast<int64_t>(std::ceil(coordinate));
    return static_cast<int64_t>(rounding == "round_prefer_ceil" ? std::floor(coordinate + 0.5)
                                                                : std::ceil(coordinate - 0.5));
}

Tensor resizeAxis(const Call& call, const Tensor& x, const AxisResize& resize, const std::string& transformation) {
    const Node& node = call.node;
    require(resize.from > 0 || resize.to == 0, "an empty axis cannot be resized");
    const auto last = static_cast<double>(resize.from - 1);
    std::vector<double> coordinates(resize.to);
    Shape inside(resize.to);
    for (int64_t i = 0; i < resize.to; ++i) {
        const double source = resize.source(i, transformation);
        require(std::isfinite(source), "its region or scales are not finite");
        coordinates[i] = std::clamp(source, -last - 4, 2 * last + 4);
        inside[i] = transformation != "tf_crop_and_resize" || (source >= 0 && source <= last) ? i : -1;
    }
    Tensor result;
    if (const std::string mode = node.word("mode", "nearest"); mode == "nearest") {
        const std::string rounding = node.opset > 10    ? node.word("nearest_mode", "round_prefer_floor")
                                     : resize.scale < 1 ? "ceil"
                                                        : "floor";
        Shape indices;
        for (const double coordinate : coordinates)
            indices.push_back(std::clamp<int64_t>(nearest(coordinate, rounding), 0, resize.from - 1));
        result = take(x, resize.axis, indices);
    } else {
        const double stretch = node.flag("antialias") ? std::max(1.0, 1.0 / resize.scale) : 1;
        result = resample(x, resize.axis, coordinates,
                          {mode == "cubic", node.real("cubic_coeff_a", -0.75F), stretch, node.flag("exclude_outside")});
    }
    if (std::ranges::count(inside, -1) == 0) return result;
    return take(result, resize.axis, inside, Tensor::scalar(node.real("extrapolation_value", 0)).to(x.type()));
}

void resize(Call& call) {
    const Node& node = call.node;
    const bool isOld = node.opset <= 10;
    const Shape axes = node.integers("axes", axisOrder(call[0].rank(), Layout::Plain));
    const std::string transformation = node.word("coordinate_transformation_mode", isOld ? "asymmetric" : "half_pixel");
    const auto* listed = node.get<std::vector<float>>("scales");
    std::vector<AxisResize> resizes =
        call.has(3) && call[3].size() > 0
            ? bySizes(call, axes)
            : byScales(call, axes, listed != nullptr ? *listed : call[isOld ? 1 : 2].values<float>());
    const std::vector<float> crop =
        transformation == "tf_crop_and_resize" ? call[1].values<float>() : std::vector<float>();
    require(crop.empty() || crop.size() == 2 * axes.size(), "its region does not fit {} axes", axes.size());
    Tensor x = call[0];
    for (size_t i = axes.size(); i-- > 0;) {
        AxisResize& along = resizes[i];
        if (!crop.empty()) {
            along.cropStart = crop[i];
            along.cropEnd = crop[i + axes.size()];
        }
        if (along.scale != 1 || along.cropStart != 0 || along.cropEnd != 1)
            x = resizeAxis(call, x, along, transformation);
    }
    call.give(x);
}

}  // namespace

Operators resizeOperators() {
    return {{"Resize", resize, kAnyLayout | kWidens}, {"Upsample", resize, kAnyLayout | kWidens}};
}

}  // namespace ql
