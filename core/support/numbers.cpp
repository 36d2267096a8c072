#include "core/support/numbers.h"

#include <charconv>
#include <ranges>

#include "kernels/error.h"

namespace ql {

int64_t parseCount(std::string_view digits, std::string_view what) {
    int64_t count = -1;
    const char* end = digits.data() + digits.size();
    require(std::from_chars(std::to_address(digits.begin()), end, count).ptr == end && count >= 0, what, ": '", digits,
            "' is not a whole number from 0");
    return count;
}

std::vector<std::string> splitAtCommas(std::string_view list) {
    std::vector<std::string> parts;
    for (const auto part : std::views::split(list, ',')) std::erase(parts.emplace_back(part.begin(), part.end()), ' ');
    return parts;
}

double parseNumber(std::string_view words, std::string_view what) {
    if (const size_t slash = words.find('/'); slash != std::string_view::npos)
        return parseNumber(words.substr(0, slash), what) / parseNumber(words.substr(slash + 1), what);
    double number = 0;
    const char* end = words.data() + words.size();
    require(!words.empty() && std::from_chars(std::to_address(words.begin()), end, number).ptr == end, what, ": '",
            words, "' is not a number");
    return number;
}

std::vector<double> parseNumbers(std::string_view list, std::string_view what) {
    std::vector<double> numbers;
    for (const std::string& part : splitAtCommas(list)) numbers.push_back(parseNumber(part, what));
    return numbers;
}

}  // namespace ql
