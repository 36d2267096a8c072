// Identifies the purpose of each input and output of a text model, mainly from the names that exporters agree on.
// A role that the user has stated wins.
#pragma once

#include "core/task/corrections.h"

namespace ql {

struct Roles {
    explicit Roles(const Model& model);

    /// Returns the index in Model::inputs() of the first input with this role.
    std::optional<size_t> find(Role role) const;
    /// Returns the input that holds the text: its tokens, or else their embeddings.
    std::optional<size_t> sequence() const { return find(Role::Tokens) ? find(Role::Tokens) : find(Role::Embeddings); }
    bool hasCache() const { return find(Role::Past).has_value(); }

    std::vector<Role> inputs;
    std::map<size_t, size_t> presents;  // for each Past input's index, the output that feeds it in the next step
    std::vector<bool> isCache;          // for each output, whether it holds cached keys or values
    /// The index of the output that holds logits for each token, over the vocabulary or over a tagger's classes.
    std::optional<size_t> logits;
    int64_t vocabulary = 0;  // the number of rows of the token embedding table; 0 if there is none
};

}  // namespace ql
