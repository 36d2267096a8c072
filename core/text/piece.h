#pragma once

#include <algorithm>
#include <string>

namespace ql {

/// Part of a text on its way to the model. Always valid UTF-8.
struct Piece {
    std::string text;
    size_t lead = 0;  // how many of its bytes stem from the input's first character; Metaspace's "first" needs it

    Piece slice(size_t begin, size_t end) const {
        return {text.substr(begin, end - begin), std::clamp(lead, begin, end) - begin};
    }

    void prepend(std::string_view prefix) {
        text.insert(0, prefix);
        if (lead > 0) lead += prefix.size();
    }

    /// `map` turns a text into another, a character or so at a time.
    template <class Map>
    void rewrite(const Map& map) {
        const size_t mapped = lead > 0 ? map(std::string_view(text).substr(0, lead)).size() : 0;
        text = map(text);
        lead = std::min(mapped, text.size());
        while (lead > 0 && (text[lead] & 0xC0) == 0x80) ++lead;  // to the end of a character
    }
};

}  // namespace ql
