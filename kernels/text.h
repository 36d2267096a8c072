#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <format>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ql {

std::string formattedFrom(std::string_view pattern, std::format_args values);

/// The same as std::format, which would compile its whole machinery into every file that calls it. That takes a third
/// of the time of a build.
template <class... Values>
std::string formatted(std::format_string<const Values&...> pattern, const Values&... values) {
    return formattedFrom(pattern.get(), std::make_format_args(values...));
}

std::string byteText(uint64_t bytes);  // 6.1 MB
std::string joinText(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::string shapeText(const std::vector<int64_t>& sizes);  // [1, 3, 224]

/// "1 node", "2 nodes".
std::string countText(std::integral auto count, std::string_view noun) {
    return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

constexpr bool isDigit(char c) { return c >= '0' && c <= '9'; }

/// 0.125 is "12.5%".
std::string percentText(double share);

/// Nothing unless all of `words` is one number that fits the type.
template <class T>
std::optional<T> numberIn(std::string_view words) {
    T number{};
    const char* end = std::to_address(words.end());
    const auto [stop, failure] = std::from_chars(std::to_address(words.begin()), end, number);
    return failure == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

}  // namespace ql

#ifndef __cpp_lib_format_ranges
/// Shapes are written as C++23 writes any vector.
template <>
struct std::formatter<std::vector<int64_t>> : std::formatter<std::string_view> {  // NOLINT(bugprone-std-namespace-*)
    auto format(const std::vector<int64_t>& sizes, auto& context) const {
        return std::formatter<std::string_view>::format(ql::shapeText(sizes), context);
    }
};
#endif

#ifndef __cpp_lib_format_path
/// Paths are written as C++26 writes them. This is where a path becomes text for a message.
template <>
struct std::formatter<std::filesystem::path> : std::formatter<std::string_view> {  // NOLINT(bugprone-std-namespace-*)
    auto format(const std::filesystem::path& path, auto& context) const {
        return std::formatter<std::string_view>::format(path.string(), context);
    }
};
#endif
