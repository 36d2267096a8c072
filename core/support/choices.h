// Converts between enumerations and the names that users write for them, in options and in files. Each enumeration has
// an array of names in the order of its values.
#pragma once

#include <algorithm>
#include <array>

#include "core/support/names.h"
#include "kernels/error.h"

namespace ql {

/// Returns the value that `name` names, ignoring letter case. The error for an unknown name uses `what` to describe the
/// kind of choice, and lists the valid names.
template <class Choice, size_t Count>
Choice parseChoice(std::string_view name, const std::array<std::string_view, Count>& names, std::string_view what) {
    const auto found = std::ranges::find(names, lowerCase(name));
    require(found != names.end(), "'{}' is not a {}; choose {}", name, what, joinText({names.begin(), names.end()}));
    return static_cast<Choice>(found - names.begin());
}

template <class Choice, size_t Count>
std::string_view nameIn(const std::array<std::string_view, Count>& names, Choice choice) {
    return names[static_cast<size_t>(choice)];
}

}  // namespace ql
