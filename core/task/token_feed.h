// Generates the inputs of a text model that follow from its tokens: the mask, the positions and an empty KV cache.
#pragma once

#include "core/model/model.h"
#include "core/task/roles.h"

namespace ql {

/// Whether samples may omit this input, because completeFeed() generates it. The attention mask may be omitted only for
/// a decoder, that is, a model with a cache or a positions input.
bool isSupplied(const Roles& roles, size_t input);

/// Whether a `past` input is the state of a convolution or a recurrence. Unlike keys and values, such a state keeps its
/// size as the text grows, so none of its axes counts tokens.
bool isFixedState(const Value& past);

/// Whether a `past` input holds the keys or values of an encoder's output, which are computed once and do not grow.
bool isCrossAttentionCache(const Value& past);

/// Whether an input's declared shape allows for one text of any length, as generating needs.
bool growsWithText(const Value& input, Role role);

/// Generates each input of a text model that is an invalid tensor in `feed`: an empty KV cache, an attention mask over
/// the past and the new tokens, positions that count the unmasked tokens, and token types of zero. Returns the feed
/// unchanged if the model takes neither tokens nor their embeddings. Inputs without a role stay as they are.
Feed completeFeed(const Model& model, const Roles& roles, Feed feed);

}  // namespace ql
