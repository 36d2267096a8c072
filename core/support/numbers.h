// Parses numbers that a user typed, independently of the locale. `what` names the option or field in an error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ql {

/// Parses a non-negative whole number. Throws on anything else.
int64_t parseCount(std::string_view digits, std::string_view what);
/// Parses a decimal number such as 0.5, or a fraction such as 1/255.
double parseNumber(std::string_view words, std::string_view what);
std::vector<double> parseNumbers(std::string_view list, std::string_view what);

/// Splits the list at its commas, and removes all spaces from each part.
std::vector<std::string> splitAtCommas(std::string_view list);

}  // namespace ql
