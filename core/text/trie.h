#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace ql {

/// Finds which of a set of keys a text starts with.
class Trie {
public:
    struct Entry {
        std::string_view key;
        int32_t value = 0;  // must not be negative
    };

    /// If several entries have the same key, the last one wins. An empty key is never found. Keys of over 1,024 bytes
    /// are refused, which bounds the cost of every search. The keys are copied.
    explicit Trie(std::vector<Entry> entries = {});

    /// Calls `visit(length, value)` for each key that is a prefix of `text`, the shortest first.
    template <class Visit>
    void forEachPrefix(std::string_view text, const Visit& visit) const {
        const Node* node = nodes_.data();
        for (size_t i = 0; i < text.size(); ++i) {
            const void* label = std::memchr(labels_.data() + node->firstChild, text[i], node->childCount);
            if (label == nullptr) return;
            node = &nodes_[static_cast<const char*>(label) - labels_.data()];
            if (node->value >= 0) visit(i + 1, node->value);
        }
    }

    /// Returns the entry with the longest key that is a prefix of `text`. The returned key is a view into `text`, and
    /// is empty if nothing matches.
    Entry longestPrefix(std::string_view text) const;

private:
    struct Node {
        uint32_t firstChild = 0, childCount = 0;
        int32_t value = -1;
    };

    std::vector<Node> nodes_;  // in breadth-first order, so a node's children are adjacent
    std::string labels_;       // the byte that leads to each node
};

}  // namespace ql
