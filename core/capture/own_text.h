// Calibration samples that a language model writes itself, for when the user has none.
#pragma once

#include "core/engine/session.h"
#include "core/samples/samples.h"

namespace ql {

/// Whether the model is a decoder with a cache that can continue a text of any length, from its tokens alone.
bool canWriteText(const Model& model);

/// Returns how many tokens the model should write if they are its only samples. A larger model writes fewer.
int64_t usualOwnTokens(const Model& model);

/// Samples texts of about `tokens` tokens in all from the model, at temperature 1 and with a fixed seed, and returns a
/// feed for each. They start from a random token. If `python` is given, it renders the model's chat template, if there
/// is one. Half of the texts then start where a user's message would, so that the model writes both sides of a
/// conversation.
Samples writeOwnText(const ModelPtr& model, const TextSettings& settings, const std::optional<std::string>& python,
                     int64_t tokens, const Engine& engine, const Progress& progress);

}  // namespace ql
