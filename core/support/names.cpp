#include "core/support/names.h"

#include <algorithm>
#include <utility>

#include "kernels/text.h"

namespace ql {
namespace {

/// Removes the leading number from `rest`, and returns it without its leading zeros.
std::string_view takeNumber(std::string_view& rest) {
    const std::string_view digits = rest.substr(0, std::ranges::find_if_not(rest, isDigit) - rest.begin());
    rest.remove_prefix(digits.size());
    return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

}  // namespace

std::string lowerCase(std::string_view name) {
    std::string lower(name);
    for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return lower;
}

bool naturalLess(std::string_view a, std::string_view b) {
    const bool tieBreak = a < b;
    while (!a.empty() && !b.empty()) {
        if (isDigit(a.front()) && isDigit(b.front())) {
            const std::string_view x = takeNumber(a);
            const std::string_view y = takeNumber(b);
            if (x != y) return std::pair(x.size(), x) < std::pair(y.size(), y);
        } else if (a.front() != b.front()) {
            return a < b;
        } else {
            a.remove_prefix(1);
            b.remove_prefix(1);
        }
    }
    return a.empty() && b.empty() ? tieBreak : a.empty();
}

}  // namespace ql
