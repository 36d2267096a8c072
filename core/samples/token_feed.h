// The inputs of a model of text that follow from its tokens.
#pragma once

#include "core/model/roles.h"
#include "core/samples/samples.h"

namespace ql {

/// Whether samples may leave the input out. A mask may be only for a decoder, whose other inputs depend on it.
bool isSupplied(const Roles& roles, size_t input);

/// Whether a `past` input is the state of a convolution or a recurrence. Unlike keys and values, such a state keeps its
/// size as the text grows, so none of its axes counts tokens.
bool isFixedState(const Value& past);

/// Fills each invalid input that has a role: an empty cache, a mask of ones over the past and the tokens, and positions
/// that count along the mask.
Feed completeFeed(const Model& model, const Roles& roles, Feed feed);

}  // namespace ql
