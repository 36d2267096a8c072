#pragma once

#include <cstdio>
#include <mutex>

#include "core/text/tokenizer.h"

namespace ql {

/// The tokens of a running text of any length, as if it were encoded whole, without special tokens. They are kept in a
/// temporary file.
class RunningTokens {
public:
    explicit RunningTokens(Tokenizer tokenizer);

    /// Whole characters.
    void append(std::string_view words);
    void finish();

    int64_t size() const { return size_; }
    std::vector<int64_t> read(int64_t first, int64_t count) const;

private:
    std::vector<int64_t> plainIds(std::string_view words) const {
        return tokenizer_.encode(words, {.addsSpecialTokens = false}).ids;
    }
    /// Stores the tokens of what is pending, up to `end`.
    void encodeUpTo(size_t end);
    void store(std::span<const int64_t> ids);

    Tokenizer tokenizer_;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
    std::string pending_;
    size_t context_ = 0;  // of the pending bytes, those whose tokens are stored already
    int64_t size_ = 0;
    mutable std::mutex reading_;
};

}  // namespace ql
