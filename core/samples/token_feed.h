// The inputs of a model of text that follow from its tokens.
#pragma once

#include "core/model/roles.h"
#include "core/samples/samples.h"

namespace ql {

/// Whether samples may leave the input out. A mask may be only for a decoder, whose other inputs depend on it.
bool isSupplied(const Roles& roles, size_t input);

/// Fills each invalid input that has a role: an empty cache, a mask of ones over the past and the tokens, and positions
/// that count along the mask.
Feed completeFeed(const Model& model, const Roles& roles, Feed feed);

/// The file of this name beside the model, or one folder up; empty if there is none.
Path sideFile(const Model& model, std::string_view name);

/// The whole numbers under the first of these JSON pointers that a side file has: one, a list's, or none.
std::vector<int64_t> configuredNumbers(const Model& model, std::string_view file,
                                       std::initializer_list<const char*> pointers);

}  // namespace ql
