#pragma once

#include <functional>

#include "kernels/tensor.h"

namespace ql {

/// A box to draw. Its corners are fractions of the picture's width and height.
struct ShownBox {
    float left, top, right, bottom;
    std::string caption;
    bool isInBothRuns;
};

/// A sample, or a model's answer to it, in a form that can be shown to a person.
struct SampleView {
    std::string words;
    Tensor picture;  // a small 8-bit RGB image, such as the picture that the model gets or a clip's spectrogram
    std::vector<std::string> tokens;
    /// The ranges of bytes of `words` to highlight, in order: the words in which two transcripts differ.
    std::vector<std::pair<size_t, size_t>> marks;
    std::vector<ShownBox> boxes;  // to be drawn over `picture`
    bool liesOnSample = false;    // whether these are boxes or a mask, which layOn() puts on the sample's picture
};

/// Gives an answer that lies on its sample the sample's picture, if that has one. A mask's colours are blended with it.
void layOn(const SampleView& sample, SampleView& answer);

/// Returns the view's words with each marked range between `open` and `close`. The words themselves go through
/// `escape`.
std::string markedText(const SampleView& view, std::string_view open, std::string_view close,
                       const std::function<std::string(std::string_view)>& escape);

}  // namespace ql
