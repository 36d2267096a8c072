#include "core/compare/fingerprint.h"

#include <numeric>
#include "core/quant/decide/hazards.h"
#include "kernels/movement.h"

namespace ql {
namespace {

constexpr int64_t kPlaces = 512;

/// The least-squares line that gives one list of values from another.
struct Regression {
    Regression(const std::vector<float>& x, const std::vector<float>& y) {
        const auto count = static_cast<double>(x.size());
        const double meanX = std::accumulate(x.begin(), x.end(), 0.0) / count;
        const double meanY = std::accumulate(y.begin(), y.end(), 0.0) / count;
        double xx = 0;
        double xy = 0;
        double yy = 0;
        for (size_t i = 0; i < x.size(); ++i) {
            xx += (x[i] - meanX) * (x[i] - meanX);
            xy += (x[i] - meanX) * (y[i] - meanY);
            yy += (y[i] - meanY) * (y[i] - meanY);
        }
        if (xx <= 0 || yy <= 0) return;
        correlation = xy / std::sqrt(xx * yy);
        slope = xy / xx;
        shift = (meanY - slope * meanX) / std::sqrt(yy / count);
    }

    double correlation = 0, slope = 1;
    double shift = 0;  // in standard deviations of y
};

Shape withoutOnes(Shape shape) {
    std::erase(shape, 1);
    return shape;
}

}  // namespace

Fingerprint::Fingerprint(const Tensor& tensor) : shape(tensor.shape()), elements(tensor.size()) {
    const Tensor plain = tensor.on(nullptr).plain().to(DType::Float32);
    const auto valueAt = [&](int64_t place) {
        const float value = plain.data<float>()[place];
        return std::abs(value) < kMaskSize ? value : 0;  // a mask would drown all other values
    };
    for (int64_t i = 0; i < std::min(elements, kPlaces); ++i) {
        // Multiples of the golden ratio spread evenly, and fall in step with no axis.
        const double share = std::fmod(static_cast<double>(i) * std::numbers::phi, 1.0);
        scattered.push_back(
            valueAt(elements <= kPlaces ? i : static_cast<int64_t>(share * static_cast<double>(elements))));
    }
    for (int64_t i = 0; elements > 0 && shape.size() > 2 && i < std::min(sizeFrom(shape, 2), kPlaces / 4); ++i)
        firstChannel.push_back(valueAt(i));
}

double Fingerprint::errorTo(const Fingerprint& other) const {
    double distance = 0;
    double mine = 0;
    double theirs = 0;
    for (size_t i = 0; i < scattered.size(); ++i) {
        const double a = scattered[i];
        const double b = other.scattered[i];
        distance += (a - b) * (a - b);
        mine += a * a;
        theirs += b * b;
    }
    return distance > 0 ? distance / std::max(mine, theirs) : 0;
}

bool Fingerprint::resembles(const Fingerprint& other) const {
    constexpr double kNearlyEqual = 0.01;
    constexpr double kCorrelated = 0.8;
    constexpr size_t kEnoughToCorrelate = 64;
    if (std::ranges::count(scattered, 0.0F) == std::ssize(scattered)) return false;
    return errorTo(other) < kNearlyEqual ||
           (scattered.size() >= kEnoughToCorrelate && Regression(scattered, other.scattered).correlation > kCorrelated);
}

bool Fingerprint::isNormalizedFrom(const Fingerprint& other) const {
    constexpr size_t kFewest = 4;
    if (shape != other.shape || firstChannel.size() < kFewest) return false;
    const Regression line(other.firstChannel, firstChannel);
    return std::abs(line.correlation) > 1 - 1e-6 && std::abs(line.slope - 1) > 1e-2 && std::abs(line.shift) > 1e-2;
}

Appearances::Appearances(const Tensor& tensor) {
    const Tensor own = tensor.on(nullptr).plain();
    forms_.emplace_back(Shape(), Fingerprint(own));
    if (own.rank() < 3) return;
    Shape channelsLast(own.rank());
    std::iota(channelsLast.begin(), channelsLast.end(), 0);
    Shape channelsFirst = channelsLast;
    std::rotate(channelsLast.begin() + 1, channelsLast.begin() + 2, channelsLast.end());
    std::rotate(channelsFirst.begin() + 1, channelsFirst.end() - 1, channelsFirst.end());
    forms_.emplace_back(channelsLast, Fingerprint(transpose(own, channelsLast)));
    if (own.rank() > 3) forms_.emplace_back(channelsFirst, Fingerprint(transpose(own, channelsFirst)));
}

Appearances::Fit Appearances::fitOf(const Fingerprint& array) const {
    Fit best;
    if (array.elements != own().elements) return best;
    // The array's shape tells the order of its axes. Where it does not, as for a flat buffer, its values do.
    const Shape shape = withoutOnes(array.shape);
    const auto hasShape = [&](const auto& form) { return withoutOnes(form.second.shape) == shape; };
    const bool isToldByShape = std::ranges::any_of(forms_, hasShape);
    const Fingerprint* chosen = nullptr;
    for (const auto& form : forms_) {
        const double error = !isToldByShape || hasShape(form) ? form.second.errorTo(array) : HUGE_VAL;
        if (error >= best.error) continue;
        best = {.error = error, .hasSameShape = form.second.shape == array.shape, .order = form.first};
        chosen = &form.second;
    }
    best.isAlike = chosen != nullptr && chosen->resembles(array);
    return best;
}

Tensor restored(const Tensor& array, const Shape& order, const Shape& shape) {
    if (array.size() != elementCount(shape)) return array;
    if (order.size() != shape.size()) return array.reshaped(shape);
    Shape written(shape.size());
    Shape back(shape.size());
    for (size_t axis = 0; axis < order.size(); ++axis) {
        written[axis] = shape[order[axis]];
        back[order[axis]] = static_cast<int64_t>(axis);
    }
    return transpose(array.reshaped(written), back);
}

}  // namespace ql
