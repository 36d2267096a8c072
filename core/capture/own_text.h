// Calibration samples that a language model writes itself, for when the user has none.
#pragma once

#include "core/engine/session.h"
#include "core/samples/samples.h"

namespace ql {

/// Whether the model is a decoder with a cache that can continue a text of any length, from its tokens alone.
bool canWriteText(const Model& model);

/// Samples texts from the model at temperature 1, with a fixed seed, and returns a feed for each. If it has a chat
/// template, half of them start where a user's message would, so that the model writes both sides of a conversation.
/// The others start from a random token. A larger model writes fewer, unless `writesMuch`. `python` renders the
/// template.
Samples writeOwnText(const ModelPtr& model, const TextSettings& settings, const std::string& python, bool writesMuch,
                     const Engine& engine, const Progress& progress);

}  // namespace ql
