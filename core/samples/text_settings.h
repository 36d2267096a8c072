#pragma once

#include <cstdint>
#include <string>

namespace ql {

/// How text becomes feeds.
struct TextSettings {
    std::string tokenizer;  // a tokenizer.json; empty for the one beside the model, or one folder up
    int64_t window = 0;     // the text is joined, and cut into feeds of so many tokens; 0 for a feed from each line

    bool operator==(const TextSettings&) const = default;
};

}  // namespace ql
