#include "core/text/character_map.h"

#include <cstring>

#include "core/support/base64.h"
#include "core/text/setting.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

constexpr std::string_view kDamaged = "the tokenizer's \"precompiled_charsmap\" is damaged";

// The bit fields of one unit of the double-array trie, as the Darts-clone library packs them.
constexpr uint32_t kIsValue = 1U << 31, kHasValue = 1U << 8, kHasWideOffset = 1U << 9;
uint32_t offsetIn(uint32_t unit) { return (unit >> 10) << ((unit & kHasWideOffset) != 0 ? 8 : 0); }
uint32_t labelIn(uint32_t unit) { return unit & (kIsValue | 0xFF); }

}  // namespace

CharacterMap::CharacterMap(std::string_view base64) {
    const std::string bytes = fromBase64(base64).value_or("");
    uint32_t size = 0;
    require(bytes.size() >= sizeof size, "{}", kDamaged);
    std::memcpy(&size, bytes.data(), sizeof size);
    require(size > 0 && size % sizeof(uint32_t) == 0 && size <= bytes.size() - sizeof size, "{}", kDamaged);
    units_.resize(size / sizeof(uint32_t));
    std::memcpy(units_.data(), bytes.data() + sizeof size, size);
    replacements_ = bytes.substr(sizeof size + size);
    require(validUtf8Length(replacements_) == replacements_.size(), "{}", kDamaged);
}

std::optional<std::string_view> CharacterMap::replacementOf(std::string_view key) const {
    size_t at = offsetIn(units_[0]);
    for (const unsigned char byte : key) {
        at ^= byte;
        if (byte == 0 || at >= units_.size() || labelIn(units_[at]) != byte) break;
        const uint32_t unit = units_[at];
        at ^= offsetIn(unit);
        if ((unit & kHasValue) == 0) continue;
        require(at < units_.size(), "{}", kDamaged);
        const size_t start = units_[at] & ~kIsValue;
        require(start < replacements_.size() && !continuesCharacter(replacements_[start]), "{}", kDamaged);
        const std::string_view replacement = replacements_.c_str() + start;
        require(replacement.size() <= kLongestInsertion, "{}", kDamaged);
        return replacement;
    }
    return std::nullopt;
}

// SentencePiece applies the longest matching rule at each position. Models were trained on what Hugging Face's
// `tokenizers` does instead, so this does the same: it looks up a short grapheme cluster as a whole, and otherwise each
// of its characters.
std::string CharacterMap::apply(std::string_view text) const {
    constexpr size_t kLongestGrapheme = 5;
    std::string out;
    for (size_t at = 0, end = 0; at < text.size(); at = end) {
        end = graphemeEnd(text, at);
        if (const auto whole = end - at <= kLongestGrapheme ? replacementOf(text.substr(at, end - at)) : std::nullopt) {
            out += *whole;
            continue;
        }
        while (at < end) {
            const std::string_view character = text.substr(at, characterLength(text[at]));
            out += replacementOf(character).value_or(character);
            at += character.size();
        }
    }
    return out;
}

}  // namespace ql
