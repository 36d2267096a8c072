#include "core/engine/windows.h"

namespace ql {
namespace {

/// Reads an attribute of `length` integers, each at least `least`. If it is absent, every value is `otherwise`.
Shape checkedIntegers(const Node& node, std::string_view attribute, size_t length, int64_t otherwise, int64_t least) {
    constexpr int64_t kLargest = 1 << 20;
    Shape values = node.integers(attribute);
    if (values.empty()) values.assign(length, otherwise);
    require(values.size() == length &&
                std::ranges::all_of(values, [&](int64_t value) { return value >= least && value <= kLargest; }),
            "{} {} must be {} values from {} to {}", attribute, values, length, least, kLargest);
    return values;
}

Window readWindow(const Node& node, const Shape& x, const Shape& kernel) {
    const size_t rank = kernel.size();
    require(rank > 0 && x.size() == rank + 2 && elementCount(kernel) > 0, "a kernel of {} does not fit an input of {}",
            kernel, x);
    const Shape pads =
        node.word("auto_pad", "NOTSET") == "VALID" ? Shape(2 * rank) : checkedIntegers(node, "pads", 2 * rank, 0, 0);
    const auto middle = pads.begin() + static_cast<int64_t>(rank);
    return {Shape(x.begin() + 2, x.end()),
            Shape(rank),
            kernel,
            checkedIntegers(node, "strides", rank, 1, 1),
            checkedIntegers(node, "dilations", rank, 1, 1),
            Shape(pads.begin(), middle),
            Shape(middle, pads.end())};
}

void sharePadding(Window& window, size_t axis, int64_t total, bool moreAtEnd) {
    const int64_t half = total / 2;
    window.padBegin[axis] = moreAtEnd ? half : total - half;
    window.padEnd[axis] = total - window.padBegin[axis];
}

}  // namespace

Window slidingWindow(const Node& node, const Shape& x, const Shape& kernel) {
    Window window = readWindow(node, x, kernel);
    const std::string mode = node.word("auto_pad", "NOTSET");
    for (size_t axis = 0; axis < window.rank(); ++axis) {
        const int64_t input = window.input[axis];
        const int64_t stride = window.strides[axis];
        if (mode.starts_with("SAME")) {
            const int64_t total = (ceilDiv(input, stride) - 1) * stride + window.extent(axis) - input;
            sharePadding(window, axis, std::max<int64_t>(total, 0), mode == "SAME_UPPER");
        }
        const int64_t room = input + window.padBegin[axis] + window.padEnd[axis] - window.extent(axis);
        const bool roundsUp = node.flag("ceil_mode");
        // If a pool's kernel exceeds the padded input by less than a stride, runtimes still give it one position.
        require(room > (node.op.ends_with("Pool") ? -stride : -1),
                "a kernel of {} is larger than the padded input of {}", kernel, x);
        int64_t& output = window.output[axis];
        output = (roundsUp ? ceilDiv(room, stride) : room / stride) + 1;
        if (roundsUp && (output - 1) * stride >= input + window.padBegin[axis])
            --output;  // the last window would start in the end padding
    }
    return window;
}

Window transposedWindow(const Node& node, const Shape& x, const Shape& kernel) {
    Window window = readWindow(node, x, kernel);
    const std::string mode = node.word("auto_pad", "NOTSET");
    const Shape extra = checkedIntegers(node, "output_padding", window.rank(), 0, 0);
    const Shape wanted = node.integers("output_shape");
    require(wanted.empty() || (wanted.size() >= window.rank() && elementCount(wanted) > 0),
            "output_shape {} does not fit an input of {}", wanted, x);
    for (size_t axis = 0; axis < window.rank(); ++axis) {
        const int64_t full = (window.input[axis] - 1) * window.strides[axis] + window.extent(axis) + extra[axis];
        if (!wanted.empty() || mode.starts_with("SAME")) {
            const int64_t output = wanted.empty() ? window.input[axis] * window.strides[axis]
                                                  : wanted[wanted.size() - window.rank() + axis];
            sharePadding(window, axis, std::max<int64_t>(full - output, 0), mode == "SAME_UPPER");
            if (!wanted.empty()) window.padEnd[axis] = full - output - window.padBegin[axis];
        }
        window.output[axis] = full - window.padBegin[axis] - window.padEnd[axis];
        window.padEnd[axis] -= extra[axis];
        require(window.output[axis] > 0, "the padding leaves nothing of an input of {}", x);
    }
    return window;
}

}  // namespace ql
