#pragma once

#include <vector>

#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// A UTF-8 file of any size, as records that are read when asked for. It is cheap to copy.
class TextFile {
public:
    static constexpr size_t kLongestRecord = 1 << 20;  // in bytes

    /// Takes a record, and its line's end, off `rest`. Returns whether to keep it.
    using Take = std::function<bool(std::string_view& rest)>;

    /// Errors name the line, but not the file.
    TextFile(const Path& path, const Take& take, const Progress& progress);

    size_t size() const { return records_->size(); }
    std::string operator[](size_t index) const;
    /// Leaves out the records at these indices, which are in order. Copies share the change.
    void drop(const std::vector<size_t>& indices);
    /// Where the record starts, from 1.
    int64_t lineOf(size_t index) const { return (*records_)[index].line; }

private:
    struct Record {
        uint64_t offset;
        uint32_t length, line;
    };

    HeldFile file_;
    std::shared_ptr<std::vector<Record>> records_ = std::make_shared<std::vector<Record>>();
};

/// Without its end, which is LF, CRLF or CR.
std::string_view takeLine(std::string_view& rest);

/// The file's first bytes, enough to tell how it is laid out, without a byte-order mark.
std::string headOf(const Path& path);

/// Refuses bytes that are not text, and names their line: that of the first is `line`.
void checkText(std::string_view bytes, int64_t line);

}  // namespace ql
