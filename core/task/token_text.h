// Turns a model's tokens into text by its side files, where the samples came without a tokenizer.
#pragma once

#include "core/model/model.h"

namespace ql {

using DecodeTokens = std::function<std::string(std::span<const int64_t> tokens)>;

/// Decodes by the model's tokenizer.json. Returns null if there is none that can be read.
DecodeTokens tokenDecoderOf(const Model& model);

/// For a speech model that gives a letter's scores for each frame (CTC), such as wav2vec 2.0: returns the function that
/// turns each frame's best token into the transcript. Returns null unless config.json says that the model is of that
/// kind, and a vocab.json has its letters.
DecodeTokens ctcDecoderOf(const Model& model);

}  // namespace ql
