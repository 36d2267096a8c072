#pragma once

#include <cstdio>
#include <mutex>

#include "core/text/tokenizer.h"

namespace ql {

/// Tokenizes a text of any length piece by piece, with the same result as if it were encoded whole without special
/// tokens. The tokens are kept in a temporary file. Call append() for each piece, then finish(), and then read().
class RunningTokens {
public:
    explicit RunningTokens(Tokenizer tokenizer);

    /// Adds a piece of the text. The piece must not end inside a UTF-8 character.
    void append(std::string_view words);
    void finish();

    int64_t size() const { return size_; }
    std::vector<int64_t> read(int64_t first, int64_t count) const;

private:
    std::vector<int64_t> plainIds(std::string_view words) const {
        return tokenizer_.encode(words, {.addsSpecialTokens = false}).ids;
    }
    /// Encodes the first `end` bytes of `pending_`, and stores those of their tokens that are not stored yet.
    void encodeUpTo(size_t end);
    void store(std::span<const int64_t> ids);

    Tokenizer tokenizer_;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
    std::string pending_;
    size_t context_ = 0;  // how many bytes at the start of `pending_` are only context: their tokens are stored
    int64_t size_ = 0;
    mutable std::mutex reading_;
};

}  // namespace ql
