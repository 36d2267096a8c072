// Turns text into a model's token ids and back, as a Hugging Face tokenizer.json describes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/files.h"

namespace ql {

struct Encoding {
    std::vector<int64_t> ids, typeIds;
};

struct EncodeOptions {
    bool addsSpecialTokens = true;  // whether the post-processor adds its special tokens
    int64_t maxTokens = 0;          // truncates longest first, counting the special tokens; 0 for no limit
    bool truncatesLeft = false;     // truncation drops the start of a text instead of its end
};

/// Cheap to copy. Every const function is thread-safe.
class Tokenizer {
public:
    /// The truncation and the padding that were switched on when the file was saved. encode() applies neither.
    struct Saved {
        int64_t maxTokens = 0;  // 0 without truncation
        bool truncatesLeft = false;
        std::optional<bool> padsLeft;  // absent without padding
        std::string padToken;
    };

    /// Reads a tokenizer.json. Errors name the file.
    static Tokenizer load(const Path& path);

    /// Returns the token ids of a text. Throws if the text is not valid UTF-8, or if the special tokens alone exceed
    /// `options.maxTokens`.
    Encoding encode(std::string_view text, const EncodeOptions& options = {}) const;
    Encoding encodePair(std::string_view first, std::string_view second, const EncodeOptions& options = {}) const;
    /// Turns ids back into text, keeping special tokens. The result is always valid UTF-8. Ids that have no token are
    /// skipped, since a model's output may be padded beyond the vocabulary.
    std::string decode(std::span<const int64_t> ids) const;

    std::optional<int64_t> idOf(std::string_view token) const;
    bool isSpecial(int64_t id) const;
    /// One more than the greatest id.
    int64_t size() const;
    const Saved& saved() const;

private:
    struct Stages;
    explicit Tokenizer(std::shared_ptr<const Stages> stages) : stages_(std::move(stages)) {}

    std::shared_ptr<const Stages> stages_;
};

}  // namespace ql
