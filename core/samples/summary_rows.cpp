// A row is a summary if its numbers are the sums of the rows above it, or if it stands at the end under a caption such
// as `Total`. A caption alone is not enough elsewhere, since `total` or `average` may be a category.
#include "core/samples/summary_rows.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/support/names.h"

namespace ql {
namespace {

using Numbers = std::vector<std::optional<double>>;

/// Returns the row's first non-empty cell in lower case, if it is a usual caption of a summary row such as `total`.
/// Otherwise returns an empty string.
std::string captionOf(const CsvRow& row) {
    static const std::set<std::string> kCaptions{"total", "totals",  "grand total", "subtotal", "sub-total",
                                                 "sum",   "average", "avg",         "mean",     "median"};
    for (const std::string& cell : row) {
        std::string word = lowerCase(trimmed(cell));
        if (word.empty()) continue;
        if (word.ends_with(':')) word.pop_back();
        return kCaptions.contains(word) ? word : "";
    }
    return "";
}

/// The sums of each column over some rows.
struct Sums {
    void add(const Numbers& row) {
        values.resize(row.size());
        for (size_t column = 0; column < row.size(); ++column) values[column] += row[column].value_or(0);
        ++rows;
    }

    /// Counts the row's non-zero numbers that equal their columns' sums. Returns 0 if any number differs from its sum.
    size_t matches(const Numbers& row) const {
        constexpr double kRounding = 1e-3;  // relative; a spreadsheet sums more digits than it writes
        size_t count = 0;
        for (size_t column = 0; column < values.size(); ++column) {
            const double number = row[column].value_or(0);
            if (!row[column]) continue;
            if (std::abs(number - values[column]) > kRounding * std::abs(number)) return 0;
            count += number != 0 ? 1 : 0;
        }
        return count;
    }

    std::vector<double> values;
    size_t rows = 0;
};

}  // namespace

std::vector<size_t> summaryRowsOf(const Table& table, const Progress& progress) {
    constexpr size_t kMostAtEnd = 4;
    std::vector<size_t> found;
    std::vector<size_t> captioned;  // consecutive rows with a summary's caption, up to the current row
    std::set<std::string> categories;
    Sums all;
    Sums group;  // the sums of the rows since the last summary row
    for (size_t index = 0; index < table.size() && table.width() > 1; ++index) {
        progress.stopIfCancelled();
        const CsvRow row = table[index];
        Numbers numbers;
        for (const std::string& cell : row) numbers.push_back(table.numberOf(cell));
        const auto count = std::ranges::count_if(numbers, [](const auto& number) { return number.has_value(); });
        const std::string caption = captionOf(row);
        const auto isSumOf = [&](const Sums& sums) {
            if (!caption.empty()) return sums.rows >= 2 && sums.matches(numbers) >= std::max<size_t>(count, 2) / 2;
            // Without a known caption, require more rows and more matching columns, to rule out a coincidence.
            const bool standsApart = !numbers[0] || index + 1 == table.size();
            return standsApart && sums.rows >= 3 && sums.matches(numbers) >= (numbers[0] ? 3 : 2);
        };
        const bool endsTable = index + kMostAtEnd >= table.size() && index >= 2;
        if ((count > 1 || endsTable) && (isSumOf(group) || isSumOf(all))) {
            found.push_back(index);
            group = {};
        } else if (endsTable && !caption.empty() && count > 1 && !categories.contains(caption)) {
            captioned.push_back(index);
        } else {
            captioned.clear();
            categories.insert(caption);
            all.add(numbers);
            group.add(numbers);
        }
    }
    found.insert(found.end(), captioned.begin(), captioned.end());
    std::ranges::sort(found);
    return found;
}

}  // namespace ql
