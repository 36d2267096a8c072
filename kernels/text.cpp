#include "kernels/text.h"

#include <array>
#include <charconv>

namespace ql {
namespace {

std::string numberText(double number, std::chars_format format, int precision) {
    std::array<char, 400> buffer{};  // the largest double, written out
    return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number, format, precision).ptr};
}

}  // namespace

void appendText(std::string& out, double number) { out += numberText(number, std::chars_format::general, 6); }

void appendText(std::string& out, const std::vector<int64_t>& numbers) {
    out += '[';
    for (size_t i = 0; i < numbers.size(); ++i) out += (i > 0 ? ", " : "") + std::to_string(numbers[i]);
    out += ']';
}

std::string fixedText(double number, int decimals) { return numberText(number, std::chars_format::fixed, decimals); }

std::string byteText(uint64_t bytes) {
    if (bytes < 1000) return text(bytes, " B");
    const std::array units{" kB", " MB", " GB", " TB"};
    double size = static_cast<double>(bytes) / 1000;
    size_t unit = 0;
    for (; size >= 999.95 && unit + 1 < units.size(); ++unit) size /= 1000;
    return fixedText(size, 1) + units[unit];
}

std::string joinText(const std::vector<std::string>& parts, std::string_view separator) {
    std::string out;
    for (size_t i = 0; i < parts.size(); ++i) out.append(i > 0 ? separator : "").append(parts[i]);
    return out;
}

}  // namespace ql
