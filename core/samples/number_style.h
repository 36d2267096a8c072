#pragma once

#include <optional>
#include <string_view>

namespace ql {

/// Parses the numbers of a table that may use decimal points or decimal commas. A cell such as `1.250` means 1.25 in a
/// table that also holds `0.5`, and 1250 in one that holds `0,5`. So observe() every cell before calling read().
class NumberStyle {
public:
    /// `separator` is the character between the table's cells, or 0 for JSON.
    explicit NumberStyle(char separator) : separator_(separator) {}

    /// Records which decimal mark the cell uses, if the cell is a number with only one possible reading.
    void observe(std::string_view cell);

    /// Returns the cell's value, or nullopt if the cell is not a finite number or is ambiguous.
    std::optional<double> read(std::string_view cell) const;
    /// Whether the cell has two readings, such as 1.25 and 1250, between which the table does not decide.
    bool isAmbiguous(std::string_view cell) const;

private:
    char separator_;
    bool hasPoints_ = false, hasCommas_ = false;
};

}  // namespace ql
