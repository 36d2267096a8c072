#include "core/samples/sample_view.h"

namespace ql {

void layOn(const SampleView& sample, SampleView& answer) {
    if (!answer.liesOnSample || !sample.picture.valid()) return;
    const Tensor& under = sample.picture;
    const Tensor mask = std::exchange(answer.picture, under);
    if (!mask.valid()) return;
    answer.picture = Tensor(DType::UInt8, under.shape());
    for (int64_t i = 0; i < under.size(); i += 3) {
        const int64_t row = i / 3 / under.dim(1) * mask.dim(0) / under.dim(0);
        const int64_t column = i / 3 % under.dim(1) * mask.dim(1) / under.dim(1);
        const uint8_t* colour = mask.data<uint8_t>() + 3 * (row * mask.dim(1) + column);
        const bool isBackground = colour[0] == 0 && colour[1] == 0 && colour[2] == 0;
        for (int64_t c = 0; c < 3; ++c) {
            const uint8_t own = under.data<uint8_t>()[i + c];
            answer.picture.data<uint8_t>()[i + c] =
                isBackground ? own : static_cast<uint8_t>((2 * own + 3 * colour[c]) / 5);
        }
    }
}

std::string markedText(const SampleView& view, std::string_view open, std::string_view close,
                       const std::function<std::string(std::string_view)>& escape) {
    const std::string_view words = view.words;
    std::string text;
    size_t done = 0;
    for (const auto& [start, end] : view.marks) {
        text += formatted("{}{}{}{}", escape(words.substr(done, start - done)), open,
                          escape(words.substr(start, end - start)), close);
        done = end;
    }
    return text + escape(words.substr(done));
}

}  // namespace ql
