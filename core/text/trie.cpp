#include "core/text/trie.h"

#include <algorithm>
#include <queue>

#include "kernels/error.h"

namespace ql {

Trie::Trie(std::vector<Entry> entries) : nodes_(1), labels_(1, '\0') {
    constexpr size_t kLongestKey = 1024;
    if (std::ranges::any_of(entries, [](const Entry& entry) { return entry.key.size() > kLongestKey; }))
        unsupported("a token of more than {} bytes is not supported", kLongestKey);
    std::ranges::stable_sort(entries, {}, &Entry::key);
    struct Subtree {
        size_t first, last, depth;  // entries that share `depth` bytes
    };
    std::queue<Subtree> pending({{0, entries.size(), 0}});
    for (size_t index = 0; !pending.empty(); ++index, pending.pop()) {
        auto [first, last, depth] = pending.front();
        Node node{.firstChild = static_cast<uint32_t>(nodes_.size())};
        while (first < last && entries[first].key.size() == depth) node.value = entries[first++].value;
        for (size_t end = first; first < last; first = end, ++node.childCount) {
            const char label = entries[first].key[depth];
            while (end < last && entries[end].key[depth] == label) ++end;
            nodes_.emplace_back();
            labels_ += label;
            pending.push({first, end, depth + 1});
        }
        nodes_[index] = node;
    }
}

Trie::Entry Trie::longestPrefix(std::string_view text) const {
    Entry longest;
    forEachPrefix(text, [&](size_t length, int32_t value) { longest = {text.substr(0, length), value}; });
    return longest;
}

}  // namespace ql
