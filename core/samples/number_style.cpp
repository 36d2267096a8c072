#include "core/samples/number_style.h"

#include <algorithm>

#include "core/samples/label_sheet.h"
#include "core/support/csv.h"

namespace ql {
namespace {

/// Parses the cell with `decimal` as its decimal mark. The other mark may only separate groups of three digits.
std::optional<double> valueWith(std::string_view cell, char decimal) {
    const char grouping = decimal == '.' ? ',' : '.';
    std::string digits = trimmed(cell);
    if (digits.starts_with('+')) digits.erase(0, 1);
    if (digits.find(grouping) != std::string::npos) {
        const size_t first = digits.starts_with('-') ? 1 : 0;
        const size_t end = std::min(digits.find(decimal), digits.size());
        if (digits[first] == '0' || digits[first] == grouping || digits.find(grouping, end) != std::string::npos)
            return std::nullopt;
        for (size_t i = first; i < end; ++i)
            if ((end - i) % 4 == 0 ? digits[i] != grouping : digits[i] < '0' || digits[i] > '9') return std::nullopt;
        std::erase(digits, grouping);
    }
    std::ranges::replace(digits, decimal, '.');
    return parseFinite(digits);
}

}  // namespace

void NumberStyle::observe(std::string_view cell) {
    constexpr size_t kLongestNumber = 64;
    if (cell.size() > kLongestNumber || cell.find_first_of(".,") == std::string_view::npos) return;
    const bool fitsPoints = valueWith(cell, '.').has_value();
    const bool fitsCommas = valueWith(cell, ',').has_value();
    hasPoints_ = hasPoints_ || (fitsPoints && !fitsCommas);
    hasCommas_ = hasCommas_ || (fitsCommas && !fitsPoints);
}

std::optional<double> NumberStyle::read(std::string_view cell) const {
    const std::optional<double> withPoint = valueWith(cell, '.');
    const std::optional<double> withComma = valueWith(cell, ',');
    if (!withPoint || !withComma || withPoint == withComma) return withPoint ? withPoint : withComma;
    const bool hasPoint = cell.find('.') != std::string_view::npos;
    if (separator_ == 0) return hasPoint ? withPoint : std::nullopt;
    if (hasPoints_ != hasCommas_) return hasPoints_ ? withPoint : withComma;
    // No other cell decides. Accept the mark as decimal only if it is the usual one for this separator: a comma between
    // semicolons, and otherwise a point. A table that uses both decimal marks stays ambiguous.
    if (hasPoints_ || hasPoint == (separator_ == ';')) return std::nullopt;
    return hasPoint ? withPoint : withComma;
}

bool NumberStyle::isAmbiguous(std::string_view cell) const { return !read(cell) && valueWith(cell, '.'); }

}  // namespace ql
