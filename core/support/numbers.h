// Numbers that a user typed, in any locale. `what` names the option or the field in an error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ql {

/// Refuses anything but digits.
int64_t parseCount(std::string_view digits, std::string_view what);
/// Such as 0.5, or 1/255.
double parseNumber(std::string_view words, std::string_view what);
std::vector<double> parseNumbers(std::string_view list, std::string_view what);

/// Without any spaces.
std::vector<std::string> splitAtCommas(std::string_view list);

}  // namespace ql
