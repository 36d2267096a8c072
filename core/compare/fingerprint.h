#pragma once
// Tells from a few of their values whether two tensors are the same, even if their axes are in another order.

#include <cmath>
#include "kernels/tensor.h"

namespace ql {

/// A tensor's values at some places that depend only on its number of elements.
struct Fingerprint {
    explicit Fingerprint(const Tensor& tensor);

    /// Returns the squared distance over the greater squared length: 0 for equal values, and about 1 or 2 for
    /// unrelated ones. The tensors must have equally many elements.
    double errorTo(const Fingerprint& other) const;
    /// Whether the two are so alike that it can hardly be chance.
    bool resembles(const Fingerprint& other) const;
    /// Whether the first channel of one is that of the other after both a scale and a shift, as a batch normalization
    /// leaves it. Both must have the same shape, with the channels on axis 1.
    bool isNormalizedFrom(const Fingerprint& other) const;

    Shape shape;
    int64_t elements;
    std::vector<float> scattered;
    std::vector<float> firstChannel;  // its first values
};

/// A tensor of the model, in each order of axes in which another program may have written it.
class Appearances {
public:
    /// How well an array fits, and the order of axes in which it does. That is a permutation as Transpose takes it,
    /// which turns the model's tensor into the array; it is empty for the same order.
    struct Fit {
        double error = HUGE_VAL;
        bool isAlike = false;  // as Fingerprint::resembles() says
        bool hasSameShape = false;
        Shape order;
    };

    explicit Appearances(const Tensor& tensor);

    const Fingerprint& own() const { return forms_.front().second; }
    /// The error is infinite if the array has another number of elements.
    Fit fitOf(const Fingerprint& array) const;

private:
    std::vector<std::pair<Shape, Fingerprint>> forms_;  // by order of axes; the tensor's own is first
};

/// Returns an array that was written in this order of axes as a tensor of the model's shape. An array with another
/// number of elements is returned as it is.
Tensor restored(const Tensor& array, const Shape& order, const Shape& shape);

}  // namespace ql
