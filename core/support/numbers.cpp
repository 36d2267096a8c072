#include "core/support/numbers.h"

#include <ranges>

#include "kernels/error.h"

namespace ql {

int64_t parseCount(std::string_view digits, std::string_view what) {
    const int64_t count = numberIn<int64_t>(digits).value_or(-1);
    require(count >= 0, "{}: '{}' is not a whole number from 0", what, digits);
    return count;
}

std::vector<std::string> splitAtCommas(std::string_view list) {
    std::vector<std::string> parts;
    for (const auto part : std::views::split(list, ',')) std::erase(parts.emplace_back(part.begin(), part.end()), ' ');
    return parts;
}

double parseNumber(std::string_view words, std::string_view what) {
    if (const size_t slash = words.find('/'); slash != std::string_view::npos) {
        const double divisor = parseNumber(words.substr(slash + 1), what);
        require(divisor != 0, "{}: '{}' divides by zero", what, words);
        return parseNumber(words.substr(0, slash), what) / divisor;
    }
    const std::optional<double> number = numberIn<double>(words);
    if (!number) invalid("{}: '{}' is not a number", what, words);
    return *number;
}

std::vector<double> parseNumbers(std::string_view list, std::string_view what) {
    std::vector<double> numbers;
    for (const std::string& part : splitAtCommas(list)) numbers.push_back(parseNumber(part, what));
    return numbers;
}

}  // namespace ql
