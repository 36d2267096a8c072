#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ql {

inline void appendText(std::string& out, std::string_view part) { out += part; }
void appendText(std::string& out, double number);                        // six significant digits
void appendText(std::string& out, const std::vector<int64_t>& numbers);  // [1, 3, 224]

template <std::integral T>
void appendText(std::string& out, T number) {
    out += std::to_string(number);
}

/// Joins the parts, whatever the locale. A type joins in by overloading appendText in its own namespace.
template <class... Parts>
std::string text(const Parts&... parts) {
    std::string out;
    (appendText(out, parts), ...);
    return out;
}

std::string fixedText(double number, int decimals);
std::string byteText(uint64_t bytes);  // 6.1 MB
std::string joinText(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// "1 node", "2 nodes".
std::string countText(std::integral auto count, std::string_view noun) {
    return text(count, " ", noun, count == 1 ? "" : "s");
}

/// Nothing unless all of `words` is one number that fits the type.
template <class T>
std::optional<T> numberIn(std::string_view words) {
    T number{};
    const char* end = std::to_address(words.end());
    const auto [stop, failure] = std::from_chars(std::to_address(words.begin()), end, number);
    return failure == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

}  // namespace ql
