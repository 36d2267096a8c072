#include "kernels/text.h"

#include <array>

namespace ql {

std::string formattedFrom(std::string_view pattern, std::format_args values) { return std::vformat(pattern, values); }

std::string byteText(uint64_t bytes) {
    if (bytes < 1000) return formatted("{} B", bytes);
    const std::array units{"kB", "MB", "GB", "TB"};
    double size = static_cast<double>(bytes) / 1000;
    size_t unit = 0;
    for (; size >= 999.95 && unit + 1 < units.size(); ++unit) size /= 1000;
    return formatted("{:.1f} {}", size, units[unit]);
}

std::string joinText(const std::vector<std::string>& parts, std::string_view separator) {
    std::string out;
    for (size_t i = 0; i < parts.size(); ++i) out.append(i > 0 ? separator : "").append(parts[i]);
    return out;
}

std::string shapeText(const std::vector<int64_t>& sizes) {
    std::vector<std::string> parts;
    parts.reserve(sizes.size());
    for (const int64_t size : sizes) parts.push_back(std::to_string(size));
    return formatted("[{}]", joinText(parts));
}

std::string percentText(double share) { return formatted("{:.1f}%", 100 * share); }

}  // namespace ql
