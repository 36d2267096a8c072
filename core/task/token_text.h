// Turns a model's tokens into text by its side files, where the samples came without a tokenizer.
#pragma once

#include "core/model/model.h"

namespace ql {

using DecodeTokens = std::function<std::string(std::span<const int64_t> tokens)>;

/// Decodes by the model's tokenizer.json. Returns null if there is none that can be read.
DecodeTokens tokenDecoderOf(const Model& model);

}  // namespace ql
