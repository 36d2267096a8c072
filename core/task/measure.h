#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ql {

/// The metric by which a model's accuracy is judged. Auto chooses one from the model's outputs.
enum class Measure : uint8_t { Auto, Classes, Tokens, Cosine, Masks, Pictures, Boxes, Sound, Words, Decisions };
constexpr std::array<std::string_view, 10> kMeasureNames{"auto", "top1",  "perplexity", "cosine", "iou",
                                                         "psnr", "boxes", "mel",        "wer",    "decisions"};

}  // namespace ql
