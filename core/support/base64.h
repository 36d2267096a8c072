#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ql {

/// Returns the bytes, or nothing if the text has a character that is not of Base64.
std::optional<std::string> fromBase64(std::string_view digits);

}  // namespace ql
