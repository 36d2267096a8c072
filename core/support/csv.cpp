#include "core/support/csv.h"

#include <algorithm>
#include <array>

#include "kernels/error.h"

namespace ql {
namespace {

/// Takes one field from `rest`, and leaves it at the separator or the line's end.
std::string takeField(std::string_view& rest, char separator) {
    const std::string blanks = separator == '\t' ? " " : " \t";
    rest.remove_prefix(std::min(rest.find_first_not_of(blanks), rest.size()));
    std::string field;
    while (rest.starts_with('"')) {  // two quotes in a row stand for one
        const size_t close = rest.find('"', 1);
        require(close != std::string_view::npos, "a quotation mark is never closed");
        field += rest.substr(1, close - 1);
        rest.remove_prefix(close + 1);
        if (rest.starts_with('"')) field += '"';
    }
    const std::string_view plain = rest.substr(0, rest.find_first_of(std::string{separator, '\r', '\n'}));
    rest.remove_prefix(plain.size());
    return field.append(plain.substr(0, plain.find_last_not_of(blanks) + 1));
}

std::string_view firstLine(std::string_view content) { return content.substr(0, content.find_first_of("\r\n")); }

/// Excel writes `sep=;` to name the separator.
bool holdsNoRow(std::string_view line) {
    return line.starts_with('#') || (line.starts_with("sep=") && line.size() == 5) ||
           line.find_first_not_of(" \t,;") == std::string_view::npos;
}

/// The one that comes first in the most lines, since a title may hold any.
char separatorOf(std::string_view content) {
    constexpr std::string_view kSeparators = ",;\t";
    std::array<size_t, kSeparators.size()> votes{};
    for (std::string_view line; !content.empty(); content.remove_prefix(std::min(line.size() + 1, content.size()))) {
        line = firstLine(content);
        const std::string_view trimmed = line.substr(0, line.find_last_not_of(" \t") + 1);
        const size_t at = trimmed.find_first_of(kSeparators, trimmed.starts_with('"') ? trimmed.find('"', 1) : 0);
        if (at != std::string_view::npos && !holdsNoRow(line)) ++votes[kSeparators.find(trimmed[at])];
    }
    return kSeparators[std::ranges::max_element(votes) - votes.begin()];
}

bool looksLikeFormula(const std::string& field) {
    return field.find_first_of("=+-@\t\r") == 0 && !numberIn<double>(field);
}

}  // namespace

std::vector<std::vector<std::string>> parseCsv(std::string_view content) {
    require(content.find('\0') == std::string_view::npos, "this is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);
    std::vector<std::vector<std::string>> rows;
    const char separator = separatorOf(content);
    for (; !content.empty(); content.remove_prefix(content.empty() ? 0 : 1)) {
        if (const std::string_view line = firstLine(content); holdsNoRow(line)) {
            content.remove_prefix(line.size());
            continue;
        }
        std::vector<std::string>& row = rows.emplace_back(1, takeField(content, separator));
        while (content.starts_with(separator)) {
            content.remove_prefix(1);
            row.push_back(takeField(content, separator));
        }
    }
    return rows;
}

std::string csvLine(const std::vector<std::string>& fields) {
    std::vector<std::string> written;
    for (const std::string& field : fields) {
        std::string& cell = written.emplace_back(looksLikeFormula(field) ? "'" : "");
        for (const char c : field) cell.append(c == '"' ? 2 : 1, c);
        if (cell.find_first_of(",;\"\r\n\t") != std::string::npos) cell = text("\"", cell, "\"");
    }
    return joinText(written, ",") + "\n";
}

}  // namespace ql
