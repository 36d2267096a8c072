#pragma once

#include <unordered_map>

#include "core/text/setting.h"

namespace ql {

/// A two-way map between tokens and ids. The ids may have gaps.
class Vocabulary {
public:
    Vocabulary() = default;
    /// Reads either a JSON object that maps tokens to ids, or Unigram's list of [token, score] pairs.
    explicit Vocabulary(const Setting& vocab);

    /// Adds a token. Look-ups of this token or of this id then give the new entry instead of any earlier one.
    void add(std::string_view token, int32_t id);

    std::optional<int32_t> idOf(std::string_view token) const;
    /// Returns the token with this id, or null if there is none.
    const std::string* tokenOf(int64_t id) const;
    int64_t count() const { return tokens_.size(); }
    int64_t end() const { return end_; }  // one more than the greatest id

    /// Appends the id of the <0xNN> token for each byte. If the vocabulary lacks any of those tokens, appends nothing
    /// and returns false.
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
