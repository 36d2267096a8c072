#pragma once

#include <algorithm>
#include <string>

namespace ql {

/// A part of the input text, as it passes from the normalizer to the subword model. It is always valid UTF-8.
struct Piece {
    std::string text;
    /// The number of leading bytes of `text` that come from the first character of the whole input. Metaspace's
    /// prepend_scheme "first" uses this to recognise the start of the input.
    size_t firstCharBytes = 0;

    Piece slice(size_t begin, size_t end) const {
        return {text.substr(begin, end - begin), std::clamp(firstCharBytes, begin, end) - begin};
    }

    void prepend(std::string_view prefix) {
        text.insert(0, prefix);
        if (firstCharBytes > 0) firstCharBytes += prefix.size();
    }

    /// Replaces the text with `map(text)`, and updates `firstCharBytes`. `map` must work locally, about one character
    /// at a time, so that mapping a prefix gives a prefix of the result.
    template <class Map>
    void rewrite(const Map& map) {
        const size_t mapped = firstCharBytes > 0 ? map(std::string_view(text).substr(0, firstCharBytes)).size() : 0;
        text = map(text);
        firstCharBytes = std::min(mapped, text.size());
        while (firstCharBytes > 0 && (text[firstCharBytes] & 0xC0) == 0x80)
            ++firstCharBytes;  // to the end of a character
    }
};

}  // namespace ql
