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
    /// In Oniguruma's syntax, as in tokenizer.json. Syntax that PCRE2 would read differently is translated or refused.
    static Pattern regex(std::string_view expression);
    static Pattern literal(std::string_view words);
    /// {"String": ...} or {"Regex": ...}.
    static Pattern read(const Setting& setting);

    /// From left to right, without overlaps. `text` must be valid UTF-8.
    std::vector<ByteRange> matchesIn(std::string_view text) const;
    std::string replaceIn(std::string_view text, std::string_view replacement) const;

private:
    struct Code;
    std::shared_ptr<const Code> code_;  // null for a literal
    std::string literal_;
};

/// `text` with `replacement` in place of each of `ranges`, which are in order.
std::string replaceRanges(std::string_view text, const std::vector<ByteRange>& ranges, std::string_view replacement);

}  // namespace ql
