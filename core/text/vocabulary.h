#pragma once

#include <unordered_map>

#include "core/text/setting.h"

namespace ql {

/// Tokens and their ids, which may have gaps.
class Vocabulary {
public:
    Vocabulary() = default;
    /// From an object of ids, or from Unigram's list of [token, score].
    explicit Vocabulary(const Setting& vocab);

    /// Takes the place of an earlier entry for the token or for the id.
    void add(std::string_view token, int32_t id);

    std::optional<int32_t> idOf(std::string_view token) const;
    /// Null if there is none.
    const std::string* tokenOf(int64_t id) const;
    int64_t count() const { return tokens_.size(); }
    int64_t end() const { return end_; }  // one more than the greatest id

    /// Appends the <0xNN> token of each byte, unless one of them is missing.
    bool appendBytes(std::string_view bytes, std::vector<int64_t>& ids) const;

private:
    struct Hash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    std::unordered_map<std::string, int32_t, Hash, std::equal_to<>> ids_;
    std::unordered_map<int64_t, std::string> tokens_;
    int64_t end_ = 0;
};

}  // namespace ql
