#include <fnmatch.h>
#include <clocale>
#include "core/support/names.h"

namespace ql {

bool globMatches(std::string_view pattern, std::string_view name) {
    static auto* const kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);  // so ? matches a character, not a byte
    std::string escaped;
    for (const char c : pattern) escaped += c == '[' || c == '\\' ? std::string{'\\', c} : std::string{c};
    auto* const before = uselocale(kUtf8);
    const bool matches = fnmatch(escaped.c_str(), std::string(name).c_str(), 0) == 0;
    uselocale(before);
    return matches;
}

}  // namespace ql
