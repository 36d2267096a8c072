// The ways in which vocabularies represent bytes and spaces. Both encoding and decoding use them.
#pragma once

#include "core/text/setting.h"

namespace ql {

/// Converts bytes to GPT-2's byte-level alphabet, which has one printable character for each byte.
std::string toByteLevel(std::string_view bytes);
/// The inverse of toByteLevel(). Returns nullopt if a character of `token` is not in the alphabet.
std::optional<std::string> fromByteLevel(std::string_view token);

/// Returns the token that `byte_fallback` uses for a byte, such as "<0x0A>".
std::string byteToken(uint8_t byte);
std::optional<uint8_t> byteInToken(std::string_view token);

/// The settings of a Metaspace step, which writes each space as a replacement character, as SentencePiece does.
struct Metaspace {
    enum class Prepend : uint8_t { Always, First, Never };

    explicit Metaspace(const Setting& step);

    std::string replacement;
    Prepend prepend = Prepend::Always;
};

}  // namespace ql
