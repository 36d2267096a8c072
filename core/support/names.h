#pragma once

#include <string>
#include <string_view>

namespace ql {

/// Whether `name` matches the glob. `*` matches any text, including slashes, and `?` matches one character. Brackets
/// match themselves, because node names contain them.
bool globMatches(std::string_view pattern, std::string_view name);

/// Converts the ASCII letters to lower case, whatever the locale.
std::string lowerCase(std::string_view name);

/// Whether this is the name of a file or folder that an operating system or an archiver adds, such as `.DS_Store`.
inline bool isHiddenName(std::string_view name) { return name.starts_with('.') || name == "__MACOSX"; }

/// Orders runs of digits by their value: "2.npz" comes before "10.npz".
bool naturalLess(std::string_view a, std::string_view b);

}  // namespace ql
