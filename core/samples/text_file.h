#pragma once

#include <vector>

#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// An index of the records (lines or CSV rows) of a UTF-8 file of any size. Records are read on demand, and copies of
/// this object share the index.
class TextFile {
public:
    static constexpr size_t kLongestRecord = 1 << 20;  // in bytes

    /// A parser that removes one record and its line ending from the front of `rest`, and returns whether to keep it.
    using Take = std::function<bool(std::string_view& rest)>;

    /// Scans the whole file, splitting it into records with `take`. Errors name the line, but not the file.
    TextFile(const Path& path, const Take& take, const Progress& progress);

    /// Indexes the lines that are not blank.
    static TextFile ofLines(const Path& path, const Progress& progress = {});

    /// Returns a record of ofLines() without its line ending.
    std::string line(size_t index) const;
    size_t size() const { return records_->size(); }
    std::string operator[](size_t index) const;
    /// Removes the records at these indices, which must be sorted. The change affects every copy of this object.
    void drop(const std::vector<size_t>& indices);
    /// Returns the line on which the record starts, counted from 1.
    int64_t lineOf(size_t index) const { return (*records_)[index].line; }

private:
    struct Record {
        uint64_t offset;
        uint32_t length, line;
    };

    HeldFile file_;
    std::shared_ptr<std::vector<Record>> records_ = std::make_shared<std::vector<Record>>();
};

/// Removes the first line from `rest`, and returns it without its line ending, which is LF, CRLF or CR.
std::string_view takeLine(std::string_view& rest);

/// Returns up to the first MiB of a file, without a byte-order mark, for detecting the file's layout.
std::string headOf(const Path& path);

/// Throws if `bytes` are not valid UTF-8, or hold a zero byte. The error names the line of the bad byte, given that
/// `bytes` start on line `line`.
void checkText(std::string_view bytes, int64_t line);

}  // namespace ql
