#pragma once

#include <string>
#include <string_view>

namespace ql {

/// `*` stands for any text, slashes included, and `?` for one character. Brackets are plain, as node names use them.
bool globMatches(std::string_view pattern, std::string_view name);

/// Of the ASCII letters, whatever the locale.
std::string lowerCase(std::string_view name);

/// Of a file or a folder that a system or an archiver adds.
inline bool isHiddenName(std::string_view name) { return name.starts_with('.') || name == "__MACOSX"; }

/// Orders runs of digits by their value: "2.npz" comes before "10.npz".
bool naturalLess(std::string_view a, std::string_view b);

}  // namespace ql
