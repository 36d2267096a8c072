#pragma once

#include <set>

#include "core/samples/number_style.h"
#include "core/samples/text_file.h"
#include "core/support/csv.h"

namespace ql {

/// The data rows of a .csv, .tsv or .jsonl file, which are read on demand. The header, captions above it, empty rows
/// and rows of totals are left out.
class Table {
public:
    /// Scans the file. `columns` are the titles or numbers of the columns that the caller will ask for. They help to
    /// find the header: an early row that holds one of these titles is taken as the header.
    Table(const Path& path, const std::vector<std::string>& columns, const Progress& progress);

    size_t size() const { return file_.size(); }
    size_t width() const { return layout_.width; }
    /// Reads a row. The row has exactly width() cells, which are not trimmed.
    CsvRow operator[](size_t index) const;
    std::string placeOf(size_t index) const { return "line " + std::to_string(file_.lineOf(index)); }
    /// Returns the header's cells, trimmed. The result is empty if the table has no header.
    const CsvRow& titles() const { return layout_.titles; }
    /// Names a column for a message: by its quoted title, as in `'sentence'`, or else by its number counted from 1.
    std::string nameOf(size_t column) const;
    /// Returns the column's trimmed cells in the first 200 rows, for guessing what the column holds.
    std::vector<std::string> firstCells(size_t column) const;

    /// Returns the index of the column that `given` names, by its title in any letter case or by its number counted
    /// from 1. Throws if there is no such column, with a message that says which there are.
    size_t column(const std::string& given) const;
    /// Parses a cell in the table's number style, which may have decimal commas or grouped thousands. Returns nullopt
    /// unless the cell is a finite, unambiguous number.
    std::optional<double> numberOf(std::string_view cell) const { return style_.read(cell); }
    /// Returns the number in a cell of `row`, which is the table's row `index`. Throws an error that names the line and
    /// the column if the cell holds no number.
    double requireNumber(const CsvRow& row, size_t index, size_t column) const;
    /// Throws if the column holds JSON lists or objects, since their JSON text is neither a sample nor a label.
    void refuseNested(size_t column) const;

private:
    struct Layout {
        char separator = 0;  // 0 for JSON Lines
        size_t skipped = 0;  // non-empty rows before the data, including the header
        /// `used` counts the columns up to the last that holds data. A row may omit the empty columns after those.
        size_t width = 0, used = 0;
        CsvRow titles;
        bool hasNumberedTitles = false;
    };

    static Layout layoutOf(const Path& path, const std::vector<std::string>& columns);
    /// Parses the next row, and removes it from `rest`. Adds the columns that hold a JSON list or object to `nested`.
    CsvRow takeRow(std::string_view& rest, std::set<size_t>* nested = nullptr) const;
    /// Consumes the next row during the first scan of the file, and returns whether it is a data row. `seen` counts the
    /// non-empty rows so far.
    bool scanRow(std::string_view& rest, size_t& seen);

    Layout layout_;
    NumberStyle style_;
    std::set<size_t> nested_;
    TextFile file_;
    std::shared_ptr<std::vector<CsvRow>> head_ = std::make_shared<std::vector<CsvRow>>();
};

/// Whether a column of this title usually holds text.
bool isTextColumnName(std::string_view title);

}  // namespace ql
