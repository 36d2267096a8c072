#pragma once

#include <functional>

#include "kernels/tensor.h"

namespace ql {

/// A sample, or a model's answer to it, in a form that can be shown to a person.
struct SampleView {
    std::string words;
    Tensor picture;  // a small 8-bit RGB image, such as the picture that the model gets or a clip's spectrogram
    std::vector<std::string> tokens;
    /// The ranges of bytes of `words` to highlight, in order: the words in which two transcripts differ.
    std::vector<std::pair<size_t, size_t>> marks;
};

/// Returns the view's words with each marked range between `open` and `close`. The words themselves go through
/// `escape`.
std::string markedText(const SampleView& view, std::string_view open, std::string_view close,
                       const std::function<std::string(std::string_view)>& escape);

}  // namespace ql
