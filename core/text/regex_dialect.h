#pragma once

#include <string>
#include <string_view>

namespace ql {

/// Translates a regular expression from Oniguruma's syntax, which tokenizer.json uses. Refuses what would change its
/// meaning. Mistakes of syntax are left for PCRE2 to find.
std::string inPcre2Dialect(std::string_view expression);

}  // namespace ql
