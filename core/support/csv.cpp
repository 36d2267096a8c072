#include "core/support/csv.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "kernels/error.h"

namespace ql {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

/// If `rest` starts with a quoted field, removes the field from `rest` and returns it without its quoting.
std::optional<std::string> takeQuoted(std::string_view& rest, char separator) {
    const std::string_view blanks = separator == '\t' ? " " : " \t";
    size_t at = rest.find_first_not_of(blanks);
    if (at == kNotFound || rest[at] != '"') return std::nullopt;
    std::string field;
    for (size_t close = 0; at < rest.size() && rest[at] == '"'; at = close + 1) {  // "" stands for one quote
        if (close > 0) field += '"';
        close = rest.find('"', at + 1);
        if (close == kNotFound && separator == '\t') return std::nullopt;  // many TSV files use no quoting
        require(close != kNotFound, "a quotation mark is never closed");
        field += rest.substr(at + 1, close - at - 1);
    }
    at = std::min(rest.find_first_not_of(blanks, at), rest.size());
    const bool endsField = at == rest.size() || rest[at] == separator || rest[at] == '\r' || rest[at] == '\n';
    const bool spansLines = field.find_first_of("\r\n") != kNotFound;
    require(endsField || !spansLines || separator == '\t', "a quotation mark is never closed");
    if (!endsField || (separator == '\t' && spansLines && field.find('\t') != kNotFound)) return std::nullopt;
    rest.remove_prefix(at);
    return field;
}

std::string_view firstLine(std::string_view content) { return content.substr(0, content.find_first_of("\r\n")); }

/// Whether the line is a comment, is blank but for separators, or is the `sep=;` line with which Excel names the
/// separator.
bool holdsNoRow(std::string_view line) {
    return line.starts_with('#') || (line.starts_with("sep=") && line.size() == 5) ||
           line.find_first_not_of(" \t,;") == kNotFound;
}

/// Advances `rest` to the next line that holds a row. Returns false if there is none.
bool skipToRow(std::string_view& rest) {
    while (!rest.empty() && holdsNoRow(firstLine(rest)))
        rest.remove_prefix(std::min(firstLine(rest).size() + 1, rest.size()));
    return !rest.empty();
}

/// Scores a separator: returns how many of the first rows agree on a number of fields above 1, or 0 if fewer than half
/// do. A few title lines at the top are not counted as rows.
int64_t rowsAgreeing(std::string_view rest, char separator) {
    constexpr int64_t kSampledRows = 200;
    constexpr int64_t kMaxTitleLines = 5;
    std::map<size_t, int64_t> widths;
    int64_t rows = 0;
    try {
        for (int64_t seen = 0; seen < kSampledRows && skipToRow(rest); ++seen) {
            const std::string_view line = firstLine(rest);
            const CsvRow row = takeCsvRow(rest, separator);
            const auto splitsQuotes = [](const std::string& field) { return std::ranges::count(field, '"') % 2 == 1; };
            const bool isSplit = row.size() > 1 && line.find(separator) < line.find_last_not_of(" \t");
            if (isSplit && (separator == '\t' || std::ranges::count_if(row, splitsQuotes) < 2)) ++widths[row.size()];
            rows += rows > 0 || isSplit || seen >= kMaxTitleLines ? 1 : 0;
        }
    } catch (const Error&) {
        ++rows;  // count the malformed row; the actual parse will report it
    }
    const int64_t most = widths.empty() ? 0 : std::ranges::max(widths | std::views::values);
    return 2 * most >= rows ? most : 0;
}

bool looksLikeFormula(const std::string& field) {
    return field.find_first_of("=+-@\t\r") == 0 && !numberIn<double>(field);
}

}  // namespace

std::string trimmed(std::string_view field) {
    field.remove_prefix(std::min(field.find_first_not_of(" \t"), field.size()));
    return std::string(field.substr(0, field.find_last_not_of(" \t") + 1));
}

CsvRow takeCsvRow(std::string_view& rest, char separator) {
    CsvRow row;
    for (bool goesOn = true; goesOn; rest.remove_prefix(rest.starts_with("\r\n") ? 2 : rest.empty() ? 0 : 1)) {
        if (std::optional<std::string> quoted = takeQuoted(rest, separator)) {
            row.push_back(std::move(*quoted));
        } else {
            rest.remove_prefix(
                row.emplace_back(rest.substr(0, rest.find_first_of(std::string{separator, '\r', '\n'}))).size());
        }
        goesOn = rest.starts_with(separator);
    }
    return row;
}

char separatorOf(std::string_view content, char usual) {
    std::pair<int64_t, char> best(0, usual);
    for (const char separator : {'\t', ';', '|', ','})
        if (const int64_t rows = rowsAgreeing(content, separator); rows > best.first) best = {rows, separator};
    return best.second;
}

std::vector<CsvRow> parseCsv(std::string_view content) {
    require(content.find('\0') == kNotFound, "this is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);
    std::vector<CsvRow> rows;
    for (const char separator = separatorOf(content); skipToRow(content);)
        for (std::string& field : rows.emplace_back(takeCsvRow(content, separator))) field = trimmed(field);
    return rows;
}

std::string csvLine(const std::vector<std::string>& fields) {
    std::vector<std::string> written;
    for (const std::string& field : fields) {
        std::string& cell = written.emplace_back(looksLikeFormula(field) ? "'" : "");
        for (const char c : field) cell.append(c == '"' ? 2 : 1, c);
        if (cell.find_first_of(",;\"\r\n\t") != std::string::npos) cell = formatted("\"{}\"", cell);
    }
    return joinText(written, ",") + "\n";
}

}  // namespace ql
