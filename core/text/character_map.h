#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ql {

/// SentencePiece's compiled normalization rules, as a Precompiled normalizer holds them. The data is a 32-bit size in
/// bytes, a double-array trie of that size, and the null-terminated replacement strings.
class CharacterMap {
public:
    explicit CharacterMap(std::string_view base64);

    std::string apply(std::string_view text) const;

private:
    /// Returns the replacement of the shortest rule that matches a prefix of `key`, or nullopt if no rule does.
    std::optional<std::string_view> replacementOf(std::string_view key) const;

    std::vector<uint32_t> units_;
    std::string replacements_;
};

}  // namespace ql
