#include "core/project/reports/report.h"
#include <cmath>
#include "kernels/text.h"

namespace ql {
namespace {

size_t widthOf(const std::string& cell) {
    return std::ranges::count_if(cell, [](unsigned char c) { return (c & 0xC0) != 0x80; });  // UTF-8's first bytes
}

}  // namespace

std::string printable(std::string words, bool keepsLines) {
    std::ranges::replace_if(
        words, [&](unsigned char c) { return (c < ' ' && (c != '\n' || !keepsLines)) || c == 127; }, '?');
    for (size_t at = 0; at + 1 < words.size(); ++at)  // U+0080 to U+009F are controls too
        if (words[at] == '\xC2' && (words[at + 1] & 0xE0) == 0x80) words[at] = words[at + 1] = '?';
    return words;
}

std::string line(const std::string& words) { return printable(words, false) + "\n"; }

std::string table(const std::vector<std::vector<std::string>>& rows) {
    std::vector<size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], widthOf(row[i]));
    }
    std::string lines;
    for (const auto& row : rows) {
        for (size_t i = 0; i < row.size(); ++i)
            lines += "  " + printable(row[i], false) +
                     std::string(i + 1 < row.size() ? widths[i] - widthOf(row[i]) : 0, ' ');
        lines += '\n';
    }
    return lines;
}

Json numberJson(double number) { return std::isfinite(number) ? Json(number) : Json(formatted("{:g}", number)); }

std::string someOf(std::vector<std::string> names) {
    constexpr size_t kShown = 4;
    const size_t count = names.size();
    names.resize(std::min(count, kShown));
    return joinText(names) + (count > kShown ? formatted(" and {} more", count - kShown) : "");
}

}  // namespace ql
