#pragma once

#include <span>

#include "core/text/setting.h"
#include "core/text/tokenizer.h"

namespace ql {

/// The "post_processor" of a tokenizer.json, which puts special tokens around one text or two.
class PostProcessor {
public:
    /// One position in the output template: the first text, the second text, or the special token `id`.
    struct Slot {
        enum class Kind : uint8_t { First, Second, Special };
        Kind kind = Kind::Special;
        int32_t typeId = 0, id = 0;
    };

    explicit PostProcessor(const Setting& stage);

    /// Truncates the ids of one text, or of two if `second` is given, and joins them with the special tokens.
    Encoding apply(std::span<const int64_t> first, std::optional<std::span<const int64_t>> second,
                   const EncodeOptions& options) const;

private:
    std::vector<Slot> single_, pair_;
};

}  // namespace ql
