#include "core/samples/picture_input.h"

#include <cmath>
#include <numeric>

#include "core/samples/picture.h"
#include "kernels/expression.h"
#include "kernels/movement.h"

namespace ql {
namespace {

using Filter = Preprocessing::Filter;
using Channels = Preprocessing::Channels;

constexpr int kLevelsInAByte = 257;  // 16-bit levels per 8-bit level: 65535 = 255 × 257

double weightAt(Filter filter, double x) {
    if (filter == Filter::Bilinear) return std::max(1 - x, 0.0);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;  // Catmull-Rom
}

/// The filter taps of one resized row: the weights of consecutive source rows, starting at row `first`.
struct Taps {
    int64_t first;
    std::vector<double> weights;
};

/// Computes the taps of output row `row` when `rows` rows are resized to `resized`. When shrinking, the filter is
/// widened by the same factor, which antialiases.
Taps tapsOf(int64_t row, int64_t rows, int64_t resized, Filter filter) {
    const double step = static_cast<double>(rows) / static_cast<double>(resized);
    const double spread = std::max(step, 1.0);
    const double reach = spread * (filter == Filter::Bilinear ? 1 : 2);
    const double centre = (static_cast<double>(row) + 0.5) * step;
    Taps taps{std::max<int64_t>(std::llround(centre - reach), 0)};
    for (int64_t source = taps.first; source < std::min<int64_t>(std::llround(centre + reach), rows); ++source)
        taps.weights.push_back(weightAt(filter, std::abs(static_cast<double>(source) + 0.5 - centre) / spread));
    return taps;
}

/// Resizes axis 0 of a picture to `length` rows, and returns rows [first, first + count) of the result. `Level` is the
/// pixel type. `Sum` is the accumulator type; an integer selects Pillow's fixed-point arithmetic.
template <class Level, class Sum>
Tensor resizeRows(const Tensor& bytes, int64_t length, int64_t first, int64_t count, Filter filter) {
    constexpr int kFractionBits = 22;
    constexpr bool kIsFixed = std::is_integral_v<Sum>;
    if (length == bytes.dim(0)) return narrow(bytes, 0, first, count);
    const int64_t width = sizeFrom(bytes.shape(), 1);
    const Tensor result(bytes.type(), {count, bytes.dim(1), bytes.dim(2)});
    std::vector<Sum> sums(width);
    for (int64_t row = 0; row < count; ++row) {
        const Taps taps = tapsOf(first + row, bytes.dim(0), length, filter);
        const double whole = std::accumulate(taps.weights.begin(), taps.weights.end(), 0.0);
        std::ranges::fill(sums, 0);
        Sum total = 0;
        for (int64_t source = taps.first; const double exact : taps.weights) {
            const auto weight = static_cast<Sum>(kIsFixed ? std::round(exact / whole * (1 << kFractionBits)) : exact);
            const Level* values = bytes.data<Level>() + source++ * width;
            Sum* sum = sums.data();
            for (int64_t i = 0; i < width; ++i) sum[i] += weight * static_cast<Sum>(values[i]);
            total += weight;
        }
        std::ranges::transform(sums, result.data<Level>() + row * width, [&](Sum sum) {
            if constexpr (kIsFixed) {
                sum = (sum + (1 << (kFractionBits - 1))) >> kFractionBits;
            } else {
                sum = sum / total + 0.5F;
            }
            return static_cast<Level>(std::clamp<Sum>(sum, 0, std::numeric_limits<Level>::max()));
        });
    }
    return result;
}

template <class Level>
Tensor inChannels(const Tensor& rgb, Channels channels) {
    if (channels == Channels::Bgr) return take(rgb, 2, rgb.dim(2) == 4 ? Shape{2, 1, 0, 3} : Shape{2, 1, 0});
    if (channels != Channels::Grey) return rgb;
    const Tensor grey(rgb.type(), {rgb.dim(0), rgb.dim(1), 1});
    for (int64_t i = 0; i < grey.size(); ++i) {
        const Level* pixel = rgb.data<Level>() + 3 * i;
        grey.data<Level>()[i] = static_cast<Level>((299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2] + 500) / 1000);
    }
    return grey;
}

/// Returns the height and width for Fit::ShorterSide, rounded as transformers rounds them.
std::array<int64_t, 2> sizeByShorterSide(const Tensor& picture, const Preprocessing& steps) {
    const auto shorter = static_cast<double>(std::min(picture.dim(0), picture.dim(1)));
    const auto longer = static_cast<double>(std::max(picture.dim(0), picture.dim(1)));
    const auto limit = static_cast<double>(std::max(steps.width, steps.height));
    auto wanted = static_cast<double>(std::min(steps.width, steps.height));
    if (longer / shorter * wanted > limit) wanted = limit * shorter / longer;
    if (std::nearbyint(wanted) == shorter) return {picture.dim(0), picture.dim(1)};
    const int64_t least = std::max<int64_t>(std::llrint(wanted), 1);
    const auto most = static_cast<int64_t>(wanted * longer / shorter);
    return picture.dim(1) < picture.dim(0) ? std::array{most, least} : std::array{least, most};
}

/// Returns the height and width to which the picture is resized, before it is cropped or padded.
std::array<int64_t, 2> resizedSize(const Tensor& picture, const Preprocessing& steps) {
    if (steps.fit == Preprocessing::Fit::ShorterSide) return sizeByShorterSide(picture, steps);
    if (steps.fit == Preprocessing::Fit::Stretch) return {steps.height, steps.width};
    const bool crops = steps.crops();
    const auto uncropped = [&](int64_t wanted) {
        return std::floor(static_cast<double>(wanted) / (crops ? steps.cropShare : 1));
    };
    if (steps.fit == Preprocessing::Fit::StretchCrop)
        return {std::llround(uncropped(steps.height)), std::llround(uncropped(steps.width))};
    const auto ratioOf = [&](int64_t wanted, int64_t axis) {
        return uncropped(wanted) / static_cast<double>(picture.dim(axis));
    };
    const double ratio = crops ? std::max(ratioOf(steps.height, 0), ratioOf(steps.width, 1))
                               : std::min(ratioOf(steps.height, 0), ratioOf(steps.width, 1));
    const auto scaled = [&](int64_t axis) {
        const double size = ratio * static_cast<double>(picture.dim(axis));
        return std::max<int64_t>(static_cast<int64_t>(crops ? size + 1e-6 : std::nearbyint(size)), 1);
    };
    return {scaled(0), scaled(1)};
}

/// How one axis of a picture becomes the input's: it is resized, and then cropped or padded around its centre.
struct AxisFit {
    int64_t resized, wanted;
    int64_t cropped;  // the resized pixels that are dropped before the first that is kept

    int64_t padding() const { return std::max<int64_t>(wanted - resized, 0) / 2; }
};

/// Returns the fit of the height, and of the width.
std::array<AxisFit, 2> fitsOf(const Tensor& picture, const Preprocessing& steps) {
    const std::array<int64_t, 2> resized =
        steps.width > 0 ? resizedSize(picture, steps) : std::array{picture.dim(0), picture.dim(1)};
    const bool keepsAll = steps.width == 0 || steps.fit == Preprocessing::Fit::ShorterSide;
    const auto fitOf = [&](size_t axis) {
        const int64_t wanted = keepsAll ? resized[axis] : axis == 0 ? steps.height : steps.width;
        const double margin = static_cast<double>(std::max<int64_t>(resized[axis] - wanted, 0)) / 2;
        return AxisFit{resized[axis], wanted,
                       static_cast<int64_t>(steps.roundsAsTransformers ? margin : std::nearbyint(margin))};
    };
    return {fitOf(0), fitOf(1)};
}

/// Rounds a 16-bit picture to 8 bits.
Tensor inBytes(const Tensor& picture) {
    if (picture.type() == DType::UInt8) return picture;
    Program program;
    return evaluate(quantize(load(program, picture.to(DType::Float32)), kLevelsInAByte, 0, DType::UInt8),
                    DType::Float32, DType::UInt8);
}

}  // namespace

TensorId pictureInputOf(const Model& model) {
    std::vector<TensorId> inputs = model.inputs();
    std::erase_if(inputs, [&](TensorId id) { return model[id].name == "pixel_mask" && model[id].type.rank() == 3; });
    return inputs.size() == 1 ? inputs[0] : TensorId();
}

PictureInput::PictureInput(const Model& model, Preprocessing steps) : steps_(std::move(steps)) {
    using Order = Preprocessing::Order;
    steps_.check();
    const std::vector<TensorId> inputs = model.inputs();
    const TensorId own = pictureInputOf(model);
    require(own.valid(), "pictures can feed a model of one input, and this has {}; save a .npz with one array for each",
            inputs.size());
    isMaskFirst_ = own != inputs.front();
    if (inputs.size() == 2) mask_ = model[inputs[isMaskFirst_ ? 0 : 1]];
    const Value& input = model[own];
    const auto refuse = [&](const std::string& why) {
        invalid("input '{}' takes {}{}", input.name, input.type.describe(), why);
    };
    Shape sizes = input.type.dims ? input.type.sizes() : Shape(4, -1);
    type_ = input.type.element;
    hasBatchAxis_ = sizes.size() == 4;
    if ((sizes.size() != 3 && sizes.size() != 4) || !isNumeric(type_)) refuse(", which is not a picture");
    fixedBatch_ = hasBatchAxis_ ? std::max<int64_t>(sizes[0], 0) : 1;
    if (hasBatchAxis_) sizes.erase(sizes.begin());

    const auto areChannels = [](int64_t size) { return size == 1 || size == 3; };
    const bool areLast = areChannels(sizes[2]) || (sizes[2] == 4 && sizes[0] != 4);
    if (steps_.order == Order::Auto) steps_.order = !areChannels(sizes[0]) && areLast ? Order::Nhwc : Order::Nchw;
    if (steps_.order == Order::Nchw) std::ranges::rotate(sizes, sizes.begin() + 1);
    if (steps_.channels == Channels::Auto) steps_.channels = sizes[2] == 1 ? Channels::Grey : Channels::Rgb;
    hasAlpha_ = sizes[2] == 4 && steps_.channels != Channels::Grey;
    const int64_t channels = channelCount();
    // A mean or a deviation of three values applies to the colours, and leaves the alpha channel unchanged.
    if (hasAlpha_ && steps_.mean.size() == 3) steps_.mean.push_back(0);
    if (hasAlpha_ && steps_.deviation.size() == 3) steps_.deviation.push_back(1);
    if (sizes[2] >= 0 && sizes[2] != channels)
        refuse(formatted(", but the pictures would have {}{}", countText(channels, "channel"),
                         steps_.order == Order::Nchw ? " first" : " last"));
    if (std::max(std::ssize(steps_.mean), std::ssize(steps_.deviation)) > channels)
        refuse(formatted(", so mean and std each take one number{}", channels == 3 ? ", or three" : ""));
    if (steps_.fit == Preprocessing::Fit::ShorterSide && (sizes[0] > 0 || sizes[1] > 0))
        refuse(", but with the fit shorter-side each picture has a size of its own; give --fit and --size");
    if (steps_.width == 0 && (sizes[0] > 0) != (sizes[1] > 0)) refuse("; give the pictures' width and height");
    if (steps_.width == 0 && sizes[0] > 0) std::tie(steps_.height, steps_.width) = std::pair(sizes[0], sizes[1]);
    if ((sizes[0] > 0 && sizes[0] != steps_.height) || (sizes[1] > 0 && sizes[1] != steps_.width))
        refuse(formatted(", but the pictures would be {} wide and {} high", steps_.width, steps_.height));
}

int64_t PictureInput::channelCount() const {
    if (steps_.channels == Channels::Grey) return 1;
    return hasAlpha_ ? 4 : 3;
}

Tensor PictureInput::fit(std::string_view file) const {
    const Tensor picture = decodePicture(file, hasAlpha_);
    const bool isDeep = picture.type() == DType::UInt16;
    Tensor bytes = (isDeep ? inChannels<uint16_t> : inChannels<uint8_t>)(picture, steps_.channels);
    if (steps_.width == 0) return bytes;
    const std::array<AxisFit, 2> fits = fitsOf(picture, steps_);
    const Tensor grey = Tensor::scalar(steps_.pad * (isDeep ? kLevelsInAByte : 1)).to(picture.type());
    const auto resize = isDeep                        ? resizeRows<uint16_t, float>
                        : steps_.roundsAsTransformers ? resizeRows<uint8_t, int32_t>
                                                      : resizeRows<uint8_t, float>;
    // As in Pillow, resize horizontally first, and round to whole levels after each pass.
    for (const size_t axis : {1, 0}) {
        const AxisFit& along = fits[axis];
        bytes = resize(transpose(bytes, {1, 0, 2}), along.resized, along.cropped, std::min(along.wanted, along.resized),
                       steps_.filter);
    }
    for (const size_t axis : {0, 1}) {
        std::vector<int64_t> indices(fits[axis].wanted, -1);
        const int64_t length = bytes.shape()[axis];
        for (int64_t i = 0; i < length; ++i) indices[fits[axis].padding() + i] = i;
        if (length < std::ssize(indices)) bytes = take(bytes, axis, indices, grey);
    }
    return bytes;
}

PicturePlace PictureInput::placementOf(std::string_view file) const {
    const Tensor picture = decodePicture(file);
    const auto spanOf = [](const AxisFit& along, int64_t pixels) {
        const auto wanted = static_cast<double>(along.wanted);
        return PicturePlace::Span{pixels, static_cast<double>(along.padding() - along.cropped) / wanted,
                                  static_cast<double>(along.resized) / wanted};
    };
    const std::array<AxisFit, 2> fits = fitsOf(picture, steps_);
    return {spanOf(fits[1], picture.dim(1)), spanOf(fits[0], picture.dim(0))};
}

Feed PictureInput::feedOf(const Tensor& pictures) const {
    if (!mask_) return {pictures};
    const bool isPlanar = steps_.order == Preprocessing::Order::Nchw;
    Shape sizes{pictures.dim(0), pictures.dim(isPlanar ? -2 : -3), pictures.dim(isPlanar ? -1 : -2)};
    const Shape declared = mask_->type.sizes();
    for (size_t axis = 1; axis < declared.size(); ++axis)
        sizes[axis] = declared[axis] > 0 ? declared[axis] : sizes[axis];
    const Tensor ones = broadcastTo(Tensor::scalar<int64_t>(1), sizes).to(mask_->type.element);
    return isMaskFirst_ ? Feed{ones, pictures} : Feed{pictures, ones};
}

Tensor PictureInput::toDisplayRgb(const Tensor& fitted) const {
    const Channels channels = steps_.channels;
    return take(inBytes(fitted), 2,
                channels == Channels::Grey  ? Shape{0, 0, 0}
                : channels == Channels::Bgr ? Shape{2, 1, 0}
                                            : Shape{0, 1, 2});
}

Tensor PictureInput::normalize(const Tensor& fitted) const {
    const bool isPlanar = steps_.order == Preprocessing::Order::Nchw;
    Tensor bytes = isPlanar ? transpose(fitted, {2, 0, 1}) : fitted;
    if (takesBytes()) return type_ == DType::UInt16 ? bytes : inBytes(bytes);
    Program program;
    const auto byChannel = [&](const std::vector<double>& values) {
        return load(program, Tensor::of(values, alongAxis(std::ssize(values), isPlanar ? 0 : 2, 3)).to(DType::Float32));
    };
    const Expr scaled = load(program, bytes.to(DType::Float32)) *
                        (steps_.scale / (fitted.type() == DType::UInt16 ? kLevelsInAByte : 1));
    return evaluate((scaled - byChannel(steps_.mean)) / byChannel(steps_.deviation), DType::Float32);
}

}  // namespace ql
