#pragma once

#include <string>
#include <string_view>

namespace ql {

/// Python's `json` module writes NaN, Infinity and -Infinity, which JSON lacks. Replaces each with null, and leaves
/// strings as they are.
std::string nonFiniteAsNull(std::string_view json);

}  // namespace ql
