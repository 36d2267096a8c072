#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ql {

/// What a model is judged by. Auto chooses from its outputs.
enum class Measure : uint8_t { Auto, Classes, Tokens, Cosine, Masks, Pictures, Boxes, Sound };
constexpr std::array<std::string_view, 8> kMeasureNames{"auto", "top1", "perplexity", "cosine",
                                                        "iou",  "psnr", "boxes",      "mel"};

}  // namespace ql
