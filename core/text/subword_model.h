// The "model" of a tokenizer.json, which turns one word into ids.
#pragma once

#include <functional>

#include "core/text/vocabulary.h"

namespace ql {

/// Appends the token ids of one word, which must be valid UTF-8 and not empty. Thread-safe.
using SubwordModel = std::function<void(std::string_view word, std::vector<int64_t>& ids)>;

/// Builds the WordPiece, BPE or Unigram model that `model` describes. `vocabulary` must be that model's vocabulary, and
/// must outlive the result.
SubwordModel readSubwordModel(const Setting& model, const Vocabulary& vocabulary);

SubwordModel readWordPiece(const Setting& model, const Vocabulary& vocabulary);
SubwordModel readBpe(const Setting& model, const Vocabulary& vocabulary);
SubwordModel readUnigram(const Setting& model, const Vocabulary& vocabulary);

/// Returns the id of the unknown token, or throws if there is none. Call this only when a text needs that token, so
/// that a vocabulary without it still works for other texts.
inline int32_t unknownId(std::optional<int32_t> id) {
    require(id.has_value(), "the text needs the unknown token, which the tokenizer's vocabulary lacks");
    return *id;
}

}  // namespace ql
