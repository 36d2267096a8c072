#pragma once

#include <unordered_set>

#include "core/text/normalizer.h"
#include "core/text/trie.h"
#include "core/text/vocabulary.h"

namespace ql {

/// The "added_tokens" of a tokenizer.json, which are cut out of a text before the model sees it.
class AddedTokens {
public:
    /// Ids are given as `tokenizers` gives them, whatever the list says: a token that the model knows keeps the
    /// model's, and the others follow the model's in order.
    AddedTokens(const Setting& list, const Vocabulary& model, const Normalizer& normalizer);

    /// Goes through `piece` in order. Appends the id of each token that is, or is not, matched in normalized text, and
    /// hands what lies between to `between`, unless it is empty.
    void cut(const Piece& piece, bool isNormalized, std::vector<int64_t>& ids,
             const std::function<void(Piece)>& between) const;

    std::optional<int32_t> idOf(std::string_view token) const { return vocabulary_.idOf(token); }
    /// As it is matched, so perhaps normalized. Null if there is none.
    const std::string* tokenOf(int64_t id) const;
    bool isSpecial(int64_t id) const { return special_.contains(id); }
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
