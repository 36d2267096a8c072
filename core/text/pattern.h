// The patterns of Split and Replace steps.
#pragma once

#include "core/text/setting.h"

namespace ql {

struct ByteRange {
    size_t begin = 0, end = 0;
};

/// A literal or a regular expression. Cheap to copy, and thread-safe.
class Pattern {
public:
    /// Compiles a regular expression in Oniguruma's syntax, which tokenizer.json uses. Syntax that PCRE2 would read
    /// differently is translated or refused.
    static Pattern regex(std::string_view expression);
    static Pattern literal(std::string_view words);
    /// Reads a pattern written as {"String": ...} or {"Regex": ...}.
    static Pattern read(const Setting& setting);

    /// Returns the non-overlapping matches from left to right. `text` must be valid UTF-8.
    std::vector<ByteRange> matchesIn(std::string_view text) const;
    std::string replaceIn(std::string_view text, std::string_view replacement) const;

private:
    struct Code;
    std::shared_ptr<const Code> code_;  // null for a literal
    std::string literal_;
};

/// Returns `text` with each of `ranges` replaced by `replacement`. The ranges must be in order.
std::string replaceRanges(std::string_view text, const std::vector<ByteRange>& ranges, std::string_view replacement);

}  // namespace ql
