#include "core/support/python_json.h"

#include <algorithm>
#include <array>

namespace ql {

std::string nonFiniteAsNull(std::string_view json) {
    constexpr std::array<std::string_view, 3> kWords{"NaN", "Infinity", "-Infinity"};
    std::string result;
    result.reserve(json.size());
    for (bool isInString = false; !json.empty();) {
        const auto startsRest = [&](std::string_view word) { return json.starts_with(word); };
        if (const auto word = isInString ? kWords.end() : std::ranges::find_if(kWords, startsRest);
            word != kWords.end()) {
            result += "null";
            json.remove_prefix(word->size());
            continue;
        }
        const std::string_view piece = json.substr(0, isInString && json[0] == '\\' ? 2 : 1);
        if (piece == "\"") isInString = !isInString;
        result += piece;
        json.remove_prefix(piece.size());
    }
    return result;
}

}  // namespace ql
