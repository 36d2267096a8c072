// Limits on untrusted JSON, which are checked before the document is built in memory.
#pragma once

#include <cstdint>
#include <string_view>

namespace ql {

struct JsonLimits {
    size_t depth = 32;
    size_t keys = SIZE_MAX;  // the most keys allowed in one object
    bool refusesRepeatedKeys = false;
};

/// Throws if the JSON exceeds the limits. The check takes one pass, and stops silently at a syntax error, which is left
/// for the parser to report.
void checkJsonLimits(std::string_view json, const JsonLimits& limits = {});

}  // namespace ql
