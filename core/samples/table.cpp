#include "core/samples/table.h"

#include <map>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "core/samples/label_sheet.h"
#include "core/samples/summary_rows.h"
#include "core/support/json_limits.h"
#include "core/support/names.h"
#include "core/support/python_json.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

using Json = nlohmann::ordered_json;
using Rows = std::vector<CsvRow>;

constexpr size_t kHeadRows = 200;   // how many rows at the start are used to detect the layout
constexpr size_t kMostKeys = 4096;  // a limit for JSON Lines, whose keys are looked up by linear search

bool isFilled(const std::string& cell) { return cell.find_first_not_of(" \t") != std::string::npos; }
int64_t filledIn(const CsvRow& row) { return std::ranges::count_if(row, isFilled); }
/// Returns the number of cells up to and including the last non-empty one.
size_t filledWidth(const CsvRow& row) { return std::find_if(row.rbegin(), row.rend(), isFilled).base() - row.begin(); }

bool isNumeric(const std::string& cell) {
    const NumberStyle style(',');
    return style.read(cell) || style.isAmbiguous(cell);
}

/// Parses one line of a JSON Lines file. A bare string is treated as {"text": …}.
Json objectOf(std::string_view line) {
    const std::string json = nonFiniteAsNull(line);
    checkJsonLimits(json, {.keys = kMostKeys});
    const Json value = Json::parse(json, nullptr, false);
    require(value.is_object() || value.is_string(), "this is not a JSON object; the file needs one on each line");
    return value.is_string() ? Json{{"text", value}} : value;
}

CsvRow firstKeys(std::string_view rest) {
    CsvRow keys;
    try {
        for (size_t seen = 0; !rest.empty() && seen < kHeadRows;) {
            const std::string_view line = takeLine(rest);
            if (trimmed(line).empty()) continue;
            const Json object = objectOf(line);
            for (const auto& entry : object.items())
                if (std::ranges::count(keys, entry.key()) == 0) keys.push_back(entry.key());
            if (keys.size() > kMostKeys) break;
            ++seen;
        }
    } catch (const Error&) {
        return keys;  // the head may be cut off inside a line; the full scan reports real errors
    }
    return keys;
}

Rows firstRows(std::string_view rest, char separator) {
    Rows rows;
    try {
        while (!rest.empty() && rows.size() < kHeadRows) {
            CsvRow row = takeCsvRow(rest, separator);
            for (std::string& cell : row) cell = trimmed(cell);
            if (filledIn(row) > 0) rows.push_back(std::move(row));
        }
    } catch (const Error&) {
        return rows;  // the head may be cut off inside a field; the full scan reports real errors
    }
    return rows;
}

size_t usualWidth(const Rows& rows) {
    std::map<size_t, int64_t> counts;
    for (const CsvRow& row : rows) ++counts[row.size()];
    return std::ranges::max_element(counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); })
        ->first;
}

/// Whether `top` looks like a header: it has words where the later rows have numbers, or only single words where they
/// have sentences.
bool looksLikeHeader(const CsvRow& top, std::span<const CsvRow> later) {
    const auto hasSpace = [](const std::string& cell) { return cell.find(' ') != std::string::npos; };
    const auto mostly = [&](size_t column, const auto& test) {
        return 10 * std::ranges::count_if(later,
                                          [&](const CsvRow& row) { return column < row.size() && test(row[column]); }) >
               9 * std::ssize(later);
    };
    const bool hasNumber = std::ranges::any_of(top, isNumeric);
    for (size_t column = 0; column < top.size(); ++column)
        if ((!top[column].empty() && !isNumeric(top[column]) && mostly(column, isNumeric)) ||
            (top.size() > 1 && !hasNumber && std::ranges::none_of(top, hasSpace) && later.size() >= 4 &&
             mostly(column, hasSpace) && std::ranges::none_of(later, [&](const CsvRow& row) {
                 return row.back() == top.back() || row[0] == top[0];
             })))
            return true;
    return false;
}

/// Counts the row's cells if they are consecutive integers, which is how pandas and spreadsheets number columns. Empty
/// cells and usual titles of labels or ids are skipped. Any other cell makes the result 0.
int64_t countingCells(const CsvRow& row) {
    int64_t count = 0;
    std::optional<int64_t> last;
    for (const std::string& cell : row) {
        if (cell.empty() || isLabelColumnName(cell) || isIdColumnName(cell)) continue;
        const std::optional<int64_t> number = numberIn<int64_t>(cell);
        if (!number || *number < 0 || (last && *number - 1 != *last)) return 0;
        last = number;
        ++count;
    }
    return count;
}

/// Whether `top` is a header that numbers the columns, as `0,1,2` does. Such a row could also be a sample, so it must
/// differ from the rows below: it stands above fractions or words, or it counts further than data would by chance.
bool numbersColumns(const CsvRow& top, std::span<const CsvRow> later) {
    constexpr int64_t kBeyondChance = 6;
    const int64_t count = countingCells(top);
    const bool isFromZero = std::ranges::count(top, "0") > 0;
    if (count < (isFromZero ? 2 : 3) || later.empty() || countingCells(later[0]) == count) return false;
    if (count >= (isFromZero ? 3 : kBeyondChance) || count < std::ssize(top)) return true;
    for (size_t column = 0; column < top.size(); ++column) {
        const auto isOther = [&](const CsvRow& row) { return column < row.size() && !numberIn<int64_t>(row[column]); };
        if (2 * std::ranges::count_if(later, isOther) > std::ssize(later)) return true;
    }
    return false;
}

/// Returns the index of the header among the first rows, or nullopt if there is none. `columns` are the titles that the
/// caller asked for, and `width` is the most common number of cells in a row.
std::optional<size_t> headerAmong(const Rows& rows, const std::vector<std::string>& columns, size_t width) {
    constexpr size_t kMostTitles = 20;
    constexpr size_t kMostLoneTitles = 3;  // fewer captions above a lone column, where they look like data
    const auto isAsked = [&](const std::string& cell) {
        return !numberIn<size_t>(cell) && std::ranges::count(columns, lowerCase(cell), lowerCase) > 0 && !cell.empty();
    };
    const auto isKnown = [](const std::string& cell) { return isTextColumnName(cell) || isLabelColumnName(cell); };
    const size_t searched = std::min(rows.size(), kMostTitles);
    for (size_t i = 0; i < searched; ++i)
        if (std::ranges::any_of(rows[i], isAsked) && (width == 1 || rows[i].size() > 1)) return i;
    int64_t fullest = 0;
    for (size_t i = 0; i < searched; fullest = std::max(fullest, filledIn(rows[i++]))) {
        const bool mayFollowTitles = filledIn(rows[i]) > fullest || (width == 1 && i <= kMostLoneTitles);
        if (!mayFollowTitles || (rows[i].size() < width && filledIn(rows[i]) < filledIn(rows.back()))) continue;
        if (numbersColumns(rows[i], std::span(rows).subspan(i + 1))) return i;
        if (std::ranges::any_of(rows[i], isKnown) && std::ranges::none_of(rows[i], isNumeric) &&
            (width == 1 || filledIn(rows[i]) > 1 || i + 1 == rows.size() || filledIn(rows[i + 1]) == 1))
            return i;
        if (i + 1 < rows.size() && filledIn(rows[i]) >= filledIn(rows[i + 1]) - 1 &&
            (filledIn(rows[i]) > 1 || filledIn(rows[i + 1]) == 1) &&
            looksLikeHeader(rows[i], std::span(rows).subspan(i + 1)))
            return i;
    }
    return std::nullopt;
}

}  // namespace

bool isTextColumnName(std::string_view title) {
    static const std::set<std::string> kTitles{"text",   "texts",    "sentence", "sentences", "prompt",
                                               "review", "content",  "tweet",    "message",   "comment",
                                               "query",  "question", "document"};
    return kTitles.contains(lowerCase(title));
}

Table::Layout Table::layoutOf(const Path& path, const std::vector<std::string>& columns) {
    const std::string head = headOf(path);
    Layout layout;
    if (extensionOf(path) == ".jsonl") {
        layout.titles = firstKeys(head);
        layout.width = layout.titles.size();
        require(layout.width <= kMostKeys, "the lines have more than {} different keys", kMostKeys);
        return layout;
    }
    layout.separator = separatorOf(head, extensionOf(path) == ".tsv" ? '\t' : ',');
    const Rows rows = firstRows(head, layout.separator);
    if (rows.empty()) return layout;
    layout.width = usualWidth(rows);
    if (const std::optional<size_t> header = headerAmong(rows, columns, layout.width)) {
        std::tie(layout.skipped, layout.titles, layout.width) =
            std::tuple(*header + 1, rows[*header], rows[*header].size());
        layout.hasNumberedTitles = countingCells(layout.titles) > 1;
        if (layout.titles[0].starts_with("# ")) layout.titles[0].erase(0, 2);  // as NumPy writes it
    } else if (rows[0][0].starts_with("sep=")) {
        layout.skipped = 1;
    }
    for (const CsvRow& row : rows | std::views::drop(layout.skipped))
        if (row.size() == layout.width) layout.used = std::max(layout.used, filledWidth(row));
    return layout;
}

Table::Table(const Path& path, const std::vector<std::string>& columns, const Progress& progress)
    : layout_(layoutOf(path, columns)),
      style_(layout_.separator),
      file_(path, [this, seen = size_t{0}](std::string_view& rest) mutable { return scanRow(rest, seen); }, progress) {
    require(file_.size() > 0, "there are no samples in it");
    if (layout_.hasNumberedTitles)
        progress.warn(formatted("{}: the row '{}' numbers the columns, so it is taken as the header", path,
                                shortened(joinText(titles()), 40)));
    if (const std::vector<size_t> summaries = summaryRowsOf(*this, progress); !summaries.empty()) {
        progress.warn(formatted("{}: {} of totals or averages will not be used, the first at {}", path,
                                countText(std::ssize(summaries), "row"), placeOf(summaries[0])));
        file_.drop(summaries);
    }
    while (head_->size() < std::min(size(), kHeadRows)) head_->push_back((*this)[head_->size()]);
}

bool Table::scanRow(std::string_view& rest, size_t& seen) {
    const CsvRow row = takeRow(rest, &nested_);
    if (filledIn(row) == 0 || seen++ < layout_.skipped) return false;
    if (filledWidth(row) > layout_.width || row.size() < layout_.used)
        invalid("the row has {}, but {}{}{}", countText(row.size(), "field"),
                layout_.titles.empty() ? "most have " : "the header has ", layout_.width,
                row.size() > layout_.width           ? "; put text that holds the separator in quotation marks"
                : layout_.titles.empty() && seen < 4 ? "; a title needs a header below it"
                                                     : "");
    for (const std::string& cell : row) style_.observe(cell);
    // Skip a repeat of the header, which concatenated files have. A row of only numbers could be a sample, and is kept.
    return layout_.separator == 0 || !std::ranges::equal(row, layout_.titles, {}, trimmed) ||
           std::ranges::all_of(row, [](const std::string& cell) { return isNumeric(cell); });
}

CsvRow Table::takeRow(std::string_view& rest, std::set<size_t>* nested) const {
    if (layout_.separator != 0) return takeCsvRow(rest, layout_.separator);
    const std::string_view line = takeLine(rest);
    if (trimmed(line).empty()) return {};
    const Json object = objectOf(line);
    CsvRow row;
    for (const std::string& title : layout_.titles) {
        const Json value = object.value(title, Json());
        if (value.is_structured() && nested != nullptr) nested->insert(row.size());
        row.push_back(value.is_string()    ? value.get<std::string>()
                      : value.is_null()    ? ""
                      : value.is_boolean() ? std::to_string(value.get<bool>() ? 1 : 0)
                                           : value.dump());
    }
    return row;
}

CsvRow Table::operator[](size_t index) const {
    const std::string record = file_[index];
    std::string_view rest = record;
    CsvRow row = takeRow(rest);
    row.resize(layout_.width);
    return row;
}

std::string Table::nameOf(size_t column) const {
    return column < titles().size() && !titles()[column].empty() ? formatted("'{}'", titles()[column])
                                                                 : std::to_string(column + 1);
}

std::vector<std::string> Table::firstCells(size_t column) const {
    std::vector<std::string> cells(head_->size());
    for (size_t row = 0; row < cells.size(); ++row) cells[row] = trimmed((*head_)[row][column]);
    return cells;
}

size_t Table::column(const std::string& given) const {
    if (const std::optional<size_t> number = numberIn<size_t>(given)) {
        require(*number >= 1 && *number <= width(), "there is no column {}: the table has {}, which count from 1",
                given, countText(width(), "column"));
        return *number - 1;
    }
    const std::string wanted = lowerCase(trimmed(given));
    const int64_t count = std::ranges::count(titles(), wanted, lowerCase);
    if (count > 1 && std::ranges::count(titles(), given) == 1)
        return std::ranges::find(titles(), given) - titles().begin();
    require(count < 2, "several columns have the title '{}'; give the number of one", given);
    require(
        count > 0, "no column has the title '{}'; {}", given,
        titles().empty() ? "the table has no header, so give the column's number" : "there are: " + joinText(titles()));
    return std::ranges::find(titles(), wanted, lowerCase) - titles().begin();
}

double Table::requireNumber(const CsvRow& row, size_t index, size_t column) const {
    const std::string& cell = row[column];
    if (const std::optional<double> number = numberOf(cell)) return *number;
    const std::string place = formatted("{}, column {}", placeOf(index), nameOf(column));
    require(isFilled(cell), "{}: {}", place,
            layout_.separator == 0 ? "the value is missing, null, NaN or infinite" : "the cell is empty");
    invalid("{}: '{}' is not plainly a number{}", place, shortened(cell, 60),
            style_.isAmbiguous(cell) ? ": its mark may set off decimals or thousands, and the other cells do not tell. "
                                       "Save the table with one decimal mark and no grouping of thousands"
                                     : "");
}

void Table::refuseNested(size_t column) const {
    // A CSV file holds a conversation as the text of a list of objects.
    const auto listsObjects = [](const std::string& cell) { return cell.starts_with("[{") && cell.ends_with("}]"); };
    const std::vector<std::string> cells = firstCells(column);
    require(!nested_.contains(column) && 2 * std::ranges::count_if(cells, listsObjects) <= std::ssize(cells),
            "column {} holds JSON lists or objects, and these are not read. Write each sample as one string, or a chat "
            "as JSON Lines with its turns as \"messages\"",
            nameOf(column));
}

}  // namespace ql
