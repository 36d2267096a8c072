#pragma once

#include <string>
#include <string_view>

namespace ql {

/// Translates a regular expression from Oniguruma's syntax, which tokenizer.json uses, to PCRE2's. Throws on any
/// construct whose meaning the translation would change. Syntax errors are left for PCRE2 to report.
std::string inPcre2Dialect(std::string_view expression);

}  // namespace ql
