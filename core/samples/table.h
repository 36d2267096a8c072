#pragma once

#include <set>

#include "core/samples/number_style.h"
#include "core/samples/text_file.h"
#include "core/support/csv.h"

namespace ql {

/// The rows of a .csv, .tsv or .jsonl file, read when asked for. Titles above the header, empty rows and rows of totals
/// are left out.
class Table {
public:
    /// A row that has one of `columns`, which are titles or numbers, is the header.
    Table(const Path& path, const std::vector<std::string>& columns, const Progress& progress);

    size_t size() const { return file_.size(); }
    size_t width() const { return layout_.width; }
    /// Of width() cells, as they stand in the file.
    CsvRow operator[](size_t index) const;
    std::string placeOf(size_t index) const { return "line " + std::to_string(file_.lineOf(index)); }
    /// Trimmed; empty without a header.
    const CsvRow& titles() const { return layout_.titles; }
    /// `'sentence'`, or `2`.
    std::string nameOf(size_t column) const;
    /// The column's cells in the first rows, trimmed.
    std::vector<std::string> firstCells(size_t column) const;

    /// By its title, in any letter case, or by its number from 1. The error lists the columns.
    size_t column(const std::string& given) const;
    /// Nothing unless it is a finite number in the table's style, which may have decimal commas or grouped thousands.
    std::optional<double> numberOf(std::string_view cell) const { return style_.read(cell); }
    /// The cell's value, or an error that says why it has none.
    double requireNumber(const CsvRow& row, size_t index, size_t column) const;
    /// Refuses a column that holds JSON lists or objects, since their JSON text is neither a sample nor a label.
    void refuseNested(size_t column) const;

private:
    struct Layout {
        char separator = 0;          // 0 for JSON Lines
        size_t skipped = 0;          // rows, up to and with the header
        size_t width = 0, used = 0;  // a row may leave out the empty columns after those that are used
        CsvRow titles;
        bool hasNumberedTitles = false;
    };

    static Layout layoutOf(const Path& path, const std::vector<std::string>& columns);
    /// Adds the columns whose JSON value is a list or an object to `nested`.
    CsvRow takeRow(std::string_view& rest, std::set<size_t>* nested = nullptr) const;
    /// Takes the next row while the file is first read, and returns whether it is data. `seen` counts the filled rows.
    bool scanRow(std::string_view& rest, size_t& seen);

    Layout layout_;
    NumberStyle style_;
    std::set<size_t> nested_;
    TextFile file_;
    std::shared_ptr<std::vector<CsvRow>> head_ = std::make_shared<std::vector<CsvRow>>();
};

/// Whether a column of this title usually holds text.
bool namesText(std::string_view title);

}  // namespace ql
