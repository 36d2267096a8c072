// Limits on JSON from outside, checked before any of it is built in memory.
#pragma once

#include <cstdint>
#include <string_view>

namespace ql {

struct JsonLimits {
    size_t depth = 32;
    size_t keys = SIZE_MAX;  // in one object
    bool refusesRepeatedKeys = false;
};

/// Refuses JSON past the limits, in one pass. It stops at a syntax error, which the parser is left to report.
void checkJsonLimits(std::string_view json, const JsonLimits& limits = {});

}  // namespace ql
