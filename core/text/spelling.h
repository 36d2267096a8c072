// How vocabularies spell bytes and spaces. Encoding and decoding share these.
#pragma once

#include "core/text/setting.h"

namespace ql {

/// GPT-2's spelling, with a printable character for each byte.
std::string toByteLevel(std::string_view bytes);
/// Nothing if a character of `token` stands for no byte.
std::optional<std::string> fromByteLevel(std::string_view token);

/// "<0x0A>", for `byte_fallback`.
std::string byteToken(uint8_t byte);
std::optional<uint8_t> byteInToken(std::string_view token);

/// SentencePiece's spelling of a space.
struct Metaspace {
    enum class Prepend : uint8_t { Always, First, Never };

    explicit Metaspace(const Setting& step);

    std::string replacement;
    Prepend prepend = Prepend::Always;
};

}  // namespace ql
