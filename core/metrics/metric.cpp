#include "core/metrics/metric.h"

namespace ql {

std::string classText(const std::vector<std::string>& names, int64_t number) {
    return number >= 0 && number < std::ssize(names) ? names[number].substr(0, names[number].find(','))
                                                     : formatted("class {}", number);
}

std::string withPercent(const std::string& words, double share) { return formatted("{} {:.0f}%", words, 100 * share); }

}  // namespace ql
