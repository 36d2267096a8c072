// Runs a decoder one token at a time.
#pragma once

#include "core/task/roles.h"

namespace ql {

/// The state of one model as it decodes one text: its key-value cache, and the tokens that are not in the cache yet. A
/// copy continues independently of the original. The model, the roles and the runner must outlive it.
class DecodingState {
public:
    /// `links` has the inputs that come from an encoder, with the others invalid; it is empty without an encoder.
    DecodingState(const Model& model, const Roles& roles, const RunModel& run, Shape prompt, Feed links = {});
    /// Decodes a batch of texts, whose prompts must be equally long. append() then takes one token for each in turn.
    static DecodingState ofBatch(const Model& model, const Roles& roles, const RunModel& run,
                                 const std::vector<Shape>& prompts);

    /// Returns the feed that predict() would run.
    Feed nextFeed() const;
    /// Runs the model on the pending tokens, and returns the logits of the next token as float32 [texts, 1,
    /// vocabulary].
    Tensor predict();
    void append(int64_t token) { pending_.push_back(token); }

private:
    const Model* model_;
    const Roles* roles_;
    const RunModel* run_;
    int64_t texts_ = 1;
    Shape pending_;       // as [tokens, texts]
    Feed kept_;           // the links and the cache
    int64_t cached_ = 0;  // how many tokens went into the cache; a sliding-window cache holds only the latest
};

/// Whether the decoder carries a cache from one token to the next. Otherwise each step reads the whole text again.
bool keepsCache(const Roles& roles);

/// Returns the tokens that end a text, by the model's side files. The result is empty if they name none.
Shape endTokensOf(const Model& model);

}  // namespace ql
