#pragma once

#include <unordered_set>

#include "core/text/normalizer.h"
#include "core/text/trie.h"
#include "core/text/vocabulary.h"

namespace ql {

/// The "added_tokens" of a tokenizer.json. They are extracted from a text before the subword model sees it.
class AddedTokens {
public:
    /// Assigns ids as Hugging Face's `tokenizers` library does, ignoring the ids in the list: a token in the model's
    /// vocabulary keeps its id, and the other tokens are numbered in order after the vocabulary.
    AddedTokens(const Setting& list, const Vocabulary& model, const Normalizer& normalizer);

    /// Splits `piece` at its added tokens, from left to right. Appends each token's id to `ids`, and calls `between`
    /// for each non-empty stretch of text around the tokens. `isNormalized` selects the tokens to look for: those that
    /// are matched in normalized text, or those that are matched in raw text.
    void cut(const Piece& piece, bool isNormalized, std::vector<int64_t>& ids,
             const std::function<void(Piece)>& between) const;

    std::optional<int32_t> idOf(std::string_view token) const { return vocabulary_.idOf(token); }
    /// Returns the token's text in the form that is matched, which may be normalized. Returns null if no added token
    /// has this id.
    const std::string* tokenOf(int64_t id) const;
    bool isSpecial(int64_t id) const { return special_.contains(id); }
    /// Returns one more than the greatest id.
    int64_t end() const { return vocabulary_.end(); }

private:
    struct Token {
        std::string spelling;
        bool isNormalized, isSingleWord, stripsLeft, stripsRight;
    };

    Vocabulary vocabulary_;
    std::unordered_map<int64_t, Token> tokens_;
    std::unordered_set<int64_t> special_;
    Trie raw_, normalized_;
};

}  // namespace ql
