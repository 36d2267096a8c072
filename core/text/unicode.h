// UTF-8 and the properties of characters. Text must be valid UTF-8 unless a function says otherwise.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ql {

/// Returns the length of the longest prefix that is valid UTF-8. Accepts any bytes.
size_t validUtf8Length(std::string_view bytes);
/// Replaces each invalid sequence with U+FFFD. Accepts any bytes.
std::string repairedUtf8(std::string_view bytes);

inline bool continuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }
inline size_t characterLength(unsigned char first) {
    return first < 0x80 ? 1 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
}

/// Returns the character at the byte offset `at`, and advances `at` past it.
inline char32_t nextCharacter(std::string_view text, size_t& at) {
    const unsigned char first = text[at++];
    if (first < 0x80) return first;
    const size_t length = characterLength(first);
    char32_t character = first & (0x7F >> length);
    for (size_t i = 1; i < length; ++i) character = character << 6 | (text[at++] & 0x3F);
    return character;
}

/// Returns the byte offset of the character that ends at `end`.
size_t characterBefore(std::string_view text, size_t end);
/// Truncates the text to at most `bytes` bytes at a character boundary, and appends an ellipsis if anything was cut.
std::string shortened(std::string_view text, size_t bytes);
void appendCharacter(std::string& out, char32_t character);

/// Returns the offset at which the run of white space that starts at `from` ends.
size_t skipSpace(std::string_view text, size_t from);
/// Returns the offset at which the run of white space that ends at `end` starts, but never less than `floor`.
size_t skipSpaceBack(std::string_view text, size_t end, size_t floor);

bool isWhiteSpace(char32_t character);
bool isPunctuation(char32_t character);  // category P, and ASCII's symbols
bool isNumeric(char32_t character);
bool isMark(char32_t character);
bool isNonspacingMark(char32_t character);
bool isControl(char32_t character);        // categories Cc, Cf and Co
bool isWordCharacter(char32_t character);  // \w of Unicode's regular expressions

struct NormalForm {
    bool isComposed = false, isCompatible = false;  // NFD by default; NFKC with both
};
std::string inNormalForm(std::string_view text, NormalForm form);
/// Converts to lower case one character at a time, so a word-final sigma gets no special form.
std::string inLowerCase(std::string_view text);
/// Returns the offset at which the extended grapheme cluster that starts at `from` ends.
size_t graphemeEnd(std::string_view text, size_t from);

}  // namespace ql
