// The "model" of a tokenizer.json, which turns one word into ids.
#pragma once

#include <functional>

#include "core/text/vocabulary.h"

namespace ql {

/// Appends the ids of a word, which is valid UTF-8 and not empty. Thread-safe.
using SubwordModel = std::function<void(std::string_view word, std::vector<int64_t>& ids)>;

/// `vocabulary` is the model's own, and must outlive the result.
SubwordModel readSubwordModel(const Setting& model, const Vocabulary& vocabulary);

SubwordModel readWordPiece(const Setting& model, const Vocabulary& vocabulary);
SubwordModel readBpe(const Setting& model, const Vocabulary& vocabulary);
SubwordModel readUnigram(const Setting& model, const Vocabulary& vocabulary);

/// A missing unknown token is an error only for a text that needs it.
inline int32_t unknownId(std::optional<int32_t> id) {
    require(id.has_value(), "the text needs the unknown token, which the tokenizer's vocabulary lacks");
    return *id;
}

}  // namespace ql
