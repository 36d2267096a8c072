#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ql {

/// SentencePiece's compiled normalization rules, which a Precompiled normalizer holds: a 32-bit size in bytes, a
/// double-array trie of that size, and the replacements, each ended by a zero byte.
class CharacterMap {
public:
    explicit CharacterMap(std::string_view base64);

    std::string apply(std::string_view text) const;

private:
    /// That of the shortest rule that starts `key`.
    std::optional<std::string_view> replacementOf(std::string_view key) const;

    std::vector<uint32_t> units_;
    std::string replacements_;
};

}  // namespace ql
