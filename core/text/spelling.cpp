#include "core/text/spelling.h"

#include <array>

#include "core/text/unicode.h"

namespace ql {
namespace {

/// A byte that is printable in Latin-1 stands for itself. The others take the characters from U+0100, in order.
constexpr auto kCharacterOfByte = [] {
    std::array<char32_t, 256> characters{};
    for (char32_t byte = 0, spare = 0x100; byte < characters.size(); ++byte)
        characters[byte] = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD) ? byte : spare++;
    return characters;
}();

constexpr auto kByteOfCharacter = [] {
    std::array<int16_t, kCharacterOfByte[0xAD] + 1> bytes{};
    bytes.fill(-1);
    for (size_t byte = 0; byte < kCharacterOfByte.size(); ++byte) bytes[kCharacterOfByte[byte]] = byte;
    return bytes;
}();

}  // namespace

std::string toByteLevel(std::string_view bytes) {
    std::string out;
    for (const unsigned char byte : bytes) appendCharacter(out, kCharacterOfByte[byte]);
    return out;
}

std::optional<std::string> fromByteLevel(std::string_view token) {
    std::string bytes;
    for (size_t at = 0; at < token.size();) {
        const char32_t character = nextCharacter(token, at);
        if (character >= kByteOfCharacter.size() || kByteOfCharacter[character] < 0) return std::nullopt;
        bytes += static_cast<char>(kByteOfCharacter[character]);
    }
    return bytes;
}

std::string byteToken(uint8_t byte) {
    constexpr std::string_view kDigits = "0123456789ABCDEF";
    return {'<', '0', 'x', kDigits[byte >> 4], kDigits[byte & 15], '>'};
}

std::optional<uint8_t> byteInToken(std::string_view token) {
    if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
    uint8_t byte = 0;
    return std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5] ? std::optional(byte) : std::nullopt;
}

Metaspace::Metaspace(const Setting& step) : replacement(step["replacement"].character()) {
    const std::string scheme =
        step["prepend_scheme"].stringOr(step["add_prefix_space"].flagOr(true) ? "always" : "never");
    if (scheme == "first") {
        prepend = Prepend::First;
    } else if (scheme == "never") {
        prepend = Prepend::Never;
    } else if (scheme != "always") {
        unsupported("the prepend_scheme '{}' is not supported", scheme);
    }
}

}  // namespace ql
