#include "core/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <vector>

namespace ql {
namespace {

struct Utf8Sequence {
    size_t length;  // in bytes; if invalid, the length of the prefix that could start a character, or 1
    bool isValid;
};

Utf8Sequence sequenceAt(std::string_view bytes, size_t at) {
    const unsigned char first = bytes[at];
    if (first < 0x80) return {1, true};
    if (first < 0xC2 || first > 0xF4) return {1, false};
    // The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF.
    const unsigned char low = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
    const unsigned char high = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
    const size_t length = characterLength(first);
    for (size_t i = 1; i < length; ++i) {
        const unsigned char byte = at + i < bytes.size() ? bytes[at + i] : 0;
        if (i == 1 ? byte < low || byte > high : !continuesCharacter(byte)) return {i, false};
    }
    return {length, true};
}

bool inCategories(char32_t character, utf8proc_category_t first, utf8proc_category_t last) {
    const utf8proc_category_t category = utf8proc_category(character);
    return category >= first && category <= last;
}

/// Sorts each run of marks by combining class. utf8proc's own sort takes quadratic time.
void orderMarks(std::vector<int32_t>& characters) {
    const auto classOf = [](int32_t character) { return utf8proc_get_property(character)->combining_class; };
    for (auto first = characters.begin(); first != characters.end();) {
        const auto last = std::find_if(first, characters.end(), [&](int32_t c) { return classOf(c) == 0; });
        if (last - first > 1) std::ranges::stable_sort(first, last, {}, classOf);
        first = last == first ? last + 1 : last;
    }
}

}  // namespace

size_t validUtf8Length(std::string_view bytes) {
    size_t at = 0;
    while (at < bytes.size()) {
        const Utf8Sequence sequence = sequenceAt(bytes, at);
        if (!sequence.isValid) break;
        at += sequence.length;
    }
    return at;
}

std::string repairedUtf8(std::string_view bytes) {
    std::string out;
    for (size_t at = 0; at < bytes.size();) {
        const Utf8Sequence sequence = sequenceAt(bytes, at);
        out += sequence.isValid ? bytes.substr(at, sequence.length) : "\uFFFD";
        at += sequence.length;
    }
    return out;
}

size_t characterBefore(std::string_view text, size_t end) {
    while (continuesCharacter(text[end - 1])) --end;
    return end - 1;
}

std::string shortened(std::string_view text, size_t bytes) {
    return text.size() <= bytes ? std::string(text)
                                : std::string(text.substr(0, characterBefore(text, bytes + 1))) + "…";
}

void appendCharacter(std::string& out, char32_t character) {
    if (character < 0x80) return out.push_back(static_cast<char>(character));
    std::array<uint8_t, 4> bytes{};
    out.append(reinterpret_cast<const char*>(bytes.data()), utf8proc_encode_char(character, bytes.data()));
}

size_t skipSpace(std::string_view text, size_t from) {
    for (size_t next = from; from < text.size() && isWhiteSpace(nextCharacter(text, next));) from = next;
    return from;
}

size_t skipSpaceBack(std::string_view text, size_t end, size_t floor) {
    while (end > floor) {
        const size_t start = characterBefore(text, end);
        if (size_t at = start; !isWhiteSpace(nextCharacter(text, at))) break;
        end = start;
    }
    return end;
}

bool isWhiteSpace(char32_t character) {
    if (character <= 0x85) return character == ' ' || (character >= '\t' && character <= '\r') || character == 0x85;
    return inCategories(character, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool isPunctuation(char32_t character) {
    return inCategories(character, UTF8PROC_CATEGORY_PC,
                        character < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO);
}

bool isNumeric(char32_t character) { return inCategories(character, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO); }
bool isMark(char32_t character) { return inCategories(character, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME); }
bool isNonspacingMark(char32_t character) { return utf8proc_category(character) == UTF8PROC_CATEGORY_MN; }
bool isControl(char32_t character) { return inCategories(character, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO); }

bool isWordCharacter(char32_t character) {
    const auto within = [&](char32_t first, char32_t last) { return character >= first && character <= last; };
    return inCategories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
           utf8proc_category(character) == UTF8PROC_CATEGORY_PC || within(0x200C, 0x200D) ||
           // Letters in circles and squares are symbols, but alphabetic.
           within(0x24B6, 0x24E9) || within(0x1F130, 0x1F149) || within(0x1F150, 0x1F169) || within(0x1F170, 0x1F189);
}

std::string inNormalForm(std::string_view text, NormalForm form) {
    if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return std::string(text);
    const utf8proc_option_t decompose =
        form.isCompatible ? static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT) : UTF8PROC_DECOMPOSE;
    std::vector<int32_t> characters;
    std::array<int32_t, 32> parts{};  // U+FDFA has the most, 18
    for (size_t at = 0; at < text.size();) {
        const auto count =
            utf8proc_decompose_char(nextCharacter(text, at), parts.data(), parts.size(), decompose, nullptr);
        characters.insert(characters.end(), parts.begin(), parts.begin() + count);
    }
    orderMarks(characters);
    const auto compose = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    if (form.isComposed) characters.resize(utf8proc_normalize_utf32(characters.data(), characters.size(), compose));
    std::string out;
    for (const int32_t character : characters) appendCharacter(out, character);
    return out;
}

std::string inLowerCase(std::string_view text) {
    std::string out;
    for (size_t at = 0; at < text.size();) {
        const char32_t character = nextCharacter(text, at);
        appendCharacter(out, utf8proc_tolower(character));
        if (character == U'\u0130') out += "\u0307";  // the only letter whose lower case is two characters
    }
    return out;
}

size_t graphemeEnd(std::string_view text, size_t from) {
    int32_t state = 0;
    char32_t previous = nextCharacter(text, from);
    for (size_t next = from; from < text.size(); from = next) {
        const char32_t character = nextCharacter(text, next);
        if (utf8proc_grapheme_break_stateful(previous, character, &state)) break;
        previous = character;
    }
    return from;
}

}  // namespace ql
