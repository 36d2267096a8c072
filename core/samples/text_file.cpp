#include "core/samples/text_file.h"

#include <algorithm>

#include "core/support/csv.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

int64_t linesIn(std::string_view bytes) {
    const int64_t feeds = std::ranges::count(bytes, '\n');
    return feeds > 0 ? feeds : std::ranges::count(bytes, '\r');
}

}  // namespace

TextFile::TextFile(const Path& path, const Take& take, const Progress& progress) : file_(path) {
    std::string buffer;
    std::string_view rest;
    uint64_t read = 0;
    for (int64_t line = 1;;) {
        if (rest.size() <= kLongestRecord && read < file_.size()) {
            progress.report("Reading the samples", read >> 20, file_.size() >> 20);
            const size_t more = std::min<uint64_t>(2 * kLongestRecord - rest.size(), file_.size() - read);
            buffer.erase(0, buffer.size() - rest.size());
            buffer.resize(rest.size() + more);
            file_.read(read, more, &buffer[buffer.size() - more]);
            rest = buffer;
            if (read == 0 && rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
            read += more;
        }
        if (rest.empty()) return;
        const std::string_view before = rest;
        std::string_view first = rest;
        const std::string_view top = takeLine(first);
        require(top.size() < kLongestRecord, "line {} is longer than {}, the most that a sample may take", line,
                byteText(kLongestRecord));
        checkText(top, line);  // check the encoding before `take` parses the line
        const bool keeps = concerning(formatted("line {}", line), [&] { return take(rest); });
        const std::string_view record = before.substr(0, before.size() - rest.size());
        require(record.size() <= kLongestRecord, "line {} starts a row that is longer than {}", line,
                byteText(kLongestRecord));
        checkText(record.substr(top.size()), line);
        if (keeps)
            records_->push_back(
                {read - before.size(), static_cast<uint32_t>(record.size()), static_cast<uint32_t>(line)});
        line += linesIn(record);
    }
}

TextFile TextFile::ofLines(const Path& path, const Progress& progress) {
    return {path, [](std::string_view& rest) { return !trimmed(takeLine(rest)).empty(); }, progress};
}

std::string TextFile::line(size_t index) const {
    const std::string record = (*this)[index];
    std::string_view rest = record;
    return std::string(takeLine(rest));
}

std::string TextFile::operator[](size_t index) const {
    const Record& record = (*records_)[index];
    std::string bytes(record.length, '\0');
    file_.read(record.offset, record.length, bytes.data());
    return bytes;
}

void TextFile::drop(const std::vector<size_t>& indices) {
    size_t kept = 0;
    for (size_t index = 0; index < size(); ++index)
        if (!std::ranges::binary_search(indices, index)) (*records_)[kept++] = (*records_)[index];
    records_->resize(kept);
}

std::string_view takeLine(std::string_view& rest) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : rest.empty() ? 0 : 1);
    return line;
}

std::string headOf(const Path& path) {
    std::string head(std::min<uint64_t>(fileSize(path), TextFile::kLongestRecord), '\0');
    readRange(path, 0, head.size(), head.data());
    return head.substr(head.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

void checkText(std::string_view bytes, int64_t line) {
    const size_t valid = std::min(validUtf8Length(bytes), bytes.find('\0'));
    if (valid < bytes.size())
        invalid("line {} has bytes that are not UTF-8 text; save the file as UTF-8",
                line + linesIn(bytes.substr(0, valid)));
}

}  // namespace ql
