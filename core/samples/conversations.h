// Files of conversations: JSON Lines, or one JSON list, in the form of OpenAI and transformers or in ShareGPT's.
#pragma once

#include <nlohmann/json.hpp>

#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

struct Conversations {
    std::string key;  // under which the first conversation has its turns, for messages
    size_t count = 0;
    /// Returns a conversation in the form that ChatTemplate takes.
    std::function<nlohmann::ordered_json(size_t index)> read;
    std::function<std::string(size_t index)> placeOf;  // such as `line 7`
};

/// Whether the file is a .json, or a .jsonl whose first line is a conversation.
bool holdsConversations(const Path& path);

/// Checks every conversation at once, so that a bad one does not stop a long run.
Conversations openConversations(const Path& path, const Progress& progress);

}  // namespace ql
