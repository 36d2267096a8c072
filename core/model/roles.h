// What the inputs and outputs of a model of text are for, by the names that its exporters agree on.
#pragma once

#include "core/model/model.h"

namespace ql {

enum class Role : uint8_t {
    Other,
    Tokens,
    Mask,  // over the past and the new tokens
    Positions,
    TokenTypes,
    Past,          // keys or values, as [batch, heads, tokens, size]
    UsesCache,     // which branch of a merged decoder runs
    LogitsToKeep,  // of the last tokens; 0 for all
};

struct Roles {
    explicit Roles(const Model& model);

    /// The first input that has it.
    std::optional<size_t> find(Role role) const;
    bool hasCache() const { return find(Role::Past).has_value(); }

    std::vector<Role> inputs;
    std::map<size_t, size_t> presents;  // for each past, the output that replaces it in the next step
    std::vector<bool> isCache;          // of each output
    /// The output that has a score for each class at each token: the vocabulary's, or a tagger's.
    std::optional<size_t> logits;
    int64_t vocabulary = 0;  // the rows of the table that the tokens are looked up in; 0 if there is none
};

}  // namespace ql
