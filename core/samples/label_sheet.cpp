#include "core/samples/label_sheet.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "core/samples/folders.h"
#include "core/samples/npz.h"
#include "core/support/csv.h"
#include "core/support/names.h"

namespace ql {
namespace {

using Row = std::vector<std::string>;
using Rows = std::vector<Row>;
using TitleTest = std::function<bool(std::string_view)>;

bool isFileColumnName(std::string_view title) {
    static const std::set<std::string> kTitles{"file", "filename", "file_name", "image", "img", "name", "path"};
    return kTitles.contains(lowerCase(title));
}

/// If the rows are one-hot, replaces each row's zeros and one by the index of the one, and returns true. A leading
/// column of sample names is kept.
bool joinOneHot(Rows& rows) {
    for (const size_t first : {0, 1}) {
        const auto isOneHot = [&](const std::vector<std::string>& row) {
            const auto cells = std::span(row).subspan(first);
            return cells.size() > 1 && std::ranges::count(cells, 1, parseFinite) == 1 &&
                   std::ranges::count(cells, 0, parseFinite) + 1 == std::ssize(cells);
        };
        if (!std::ranges::all_of(rows, isOneHot)) continue;
        for (std::vector<std::string>& row : rows) {
            const auto cells = std::span(row).subspan(first);
            row[first] = std::to_string(std::ranges::find(cells, 1, parseFinite) - cells.begin());
            row.resize(first + 1);
        }
        return true;
    }
    return false;
}

/// Removes the caption rows that a spreadsheet may have above its header.
void dropTitles(Rows& rows, const TitleTest& isLabelTitle) {
    const auto filled = [](const Row& row) { return std::ssize(row) - std::ranges::count(row, ""); };
    const auto header = std::ranges::find_if(rows, [&](const Row& row) {
        return std::ranges::any_of(row, isLabelTitle) || filled(row) >= filled(rows.back());
    });
    if (std::ranges::any_of(*header, isLabelTitle) || std::ranges::any_of(*header, isIdColumnName))
        rows.erase(rows.begin(), header);
}

/// Removes the columns that are empty in every row. Returns the original numbers, counted from 1, of the others.
std::vector<size_t> dropEmptyColumns(Rows& rows) {
    std::vector<size_t> kept;
    for (size_t column = rows[0].size(); column-- > 0;) {
        const auto isEmpty = [&](const Row& row) { return column < row.size() && row[column].empty(); };
        if (rows[0].size() == 1 || !std::ranges::all_of(rows, isEmpty)) {
            kept.insert(kept.begin(), column + 1);
            continue;
        }
        for (Row& row : rows) row.erase(row.begin() + static_cast<int64_t>(column));
    }
    return kept;
}

/// Returns the index of the label column, or `top.size()` if neither `given` nor a title identifies it. `top` is the
/// first row, and `numbers` is the result of dropEmptyColumns().
size_t labelColumn(const Row& top, const std::vector<size_t>& numbers, const std::string& given,
                   const TitleTest& isLabelTitle) {
    if (const std::optional<size_t> number = numberIn<size_t>(given)) {
        const auto found = std::ranges::find(numbers, *number);
        require(found != numbers.end(), "there is nothing in column {}; the first row is '{}'", *number, joinText(top));
        return found - numbers.begin();
    }
    const int64_t count = std::ranges::count_if(top, isLabelTitle);
    require(given.empty() || count > 0, "no column has the title '{}'; the first row is '{}'", given, joinText(top));
    require(count <= 1, "several of the columns '{}' may hold the labels; choose one with --label-column",
            joinText(top));
    return std::ranges::find_if(top, isLabelTitle) - top.begin();
}

Row columnOf(const Rows& rows, size_t column) {
    Row cells(rows.size());
    std::ranges::transform(rows, cells.begin(), [&](const Row& row) { return row[column]; });
    return cells;
}

/// Returns the columns that may identify each row's sample, the most reliable first: columns of file names, then those
/// titled like a file or an id, and last the leading column. `labels` is the index of the label column.
std::vector<Row> keysOf(const Rows& rows, const Row& titles, size_t labels) {
    std::multimap<int, Row> keys;
    for (size_t column = 0; column < rows[0].size(); ++column) {
        const std::string& cell = rows[0][column];
        const std::string title = column < titles.size() ? titles[column] : "";
        const int rank =
            isFileName(cell)                                                                                  ? 0
            : isFileColumnName(title)                                                                         ? 1
            : isIdColumnName(title)                                                                           ? 2
            : column == (labels == 0 || (rows[0].size() > 2 && !titles.empty() && titles[0].empty()) ? 1 : 0) ? 3
                                                                                                              : -1;
        if (column != labels && rank >= 0 && !cell.empty()) keys.emplace(rank, columnOf(rows, column));
    }
    std::vector<Row> columns;
    for (auto& [rank, cells] : keys) columns.push_back(std::move(cells));
    return columns;
}

}  // namespace

bool isFileName(const std::string& cell) { return holdsPicture(cell) || holdsSound(cell) || holdsArrays(cell); }

bool isIdColumnName(std::string_view title) {
    static const std::set<std::string> kTitles{"id", "image_id", "index", "idx"};
    return isFileColumnName(title) || kTitles.contains(lowerCase(title));
}

bool isLabelColumnName(std::string_view title) {
    static const std::set<std::string> kTitles{"label",  "labels",  "class", "classes",  "class_id", "label_id",
                                               "target", "targets", "y",     "category", "y_test",   "y_true"};
    return kTitles.contains(lowerCase(title));
}

std::optional<double> parseFinite(std::string_view field) {
    const std::optional<double> number = numberIn<double>(field);
    return number && std::isfinite(*number) ? number : std::nullopt;
}

LabelSheet readLabelSheet(std::string_view content, const std::string& column) {
    Rows rows = parseCsv(content);
    require(!rows.empty(), "the file holds no labels");
    const TitleTest isLabelTitle = [&](std::string_view title) {
        return column.empty() || numberIn<size_t>(column) ? isLabelColumnName(title)
                                                          : lowerCase(title) == lowerCase(column);
    };
    // Split a row of one cell, such as `name 7`, at its last space.
    for (Row& row : rows)
        if (const size_t space = row[0].rfind(' ');
            row.size() == 1 && space != std::string::npos &&
            (isNumber(row[0].substr(space + 1)) || isLabelTitle(row[0].substr(space + 1))))
            row = {row[0].substr(0, row[0].find_last_not_of(' ', space) + 1), row[0].substr(space + 1)};
    dropTitles(rows, isLabelTitle);
    const std::vector<size_t> numbers = dropEmptyColumns(rows);
    const Row top = rows[0];
    for (const Row& row : rows)
        if (row.size() != top.size())
            invalid("the row '{}' has {}, but the first, '{}', has {}", joinText(row), countText(row.size(), "field"),
                    joinText(top), top.size());
    const size_t chosen = labelColumn(top, numbers, column, isLabelTitle);
    const size_t likely = std::min(chosen, top.size() - 1);
    const bool hasHeader = std::ranges::any_of(top, isLabelTitle) || isIdColumnName(top[0]) ||
                           (rows.size() > 1 && !isNumber(top[likely]) && isNumber(rows[1][likely]));
    if (hasHeader) rows.erase(rows.begin());
    require(!rows.empty(), "the file holds no labels");
    require(chosen < top.size() || joinOneHot(rows) || top.size() <= 2,
            "there are {} columns; give the one with the labels the title 'label', or choose it with --label-column",
            top.size());
    const size_t labels = std::min(chosen, rows[0].size() - 1);
    return {columnOf(rows, labels), keysOf(rows, hasHeader ? top : Row(), labels)};
}

}  // namespace ql
