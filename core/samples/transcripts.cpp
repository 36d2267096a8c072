#include "core/samples/transcripts.h"

#include "core/samples/folders.h"
#include "core/samples/label_sheet.h"
#include "core/samples/labels.h"
#include "core/samples/table.h"
#include "core/support/names.h"

namespace ql {
namespace {

struct Rows {
    std::vector<std::string> texts;
    std::vector<std::string> keys;  // the file that each row names; empty if the rows name none
};

/// Returns a test of whether a cell names one of the files, with or without its folder and its ending.
auto namingOneOf(const FileList& files) {
    std::set<std::string> stems;
    for (size_t i = 0; i < files.size(); ++i) stems.insert(Path(files[i]).stem().string());
    return [stems](const std::string& cell) { return !stems.empty() && (isFileName(cell) || stems.contains(cell)); };
}

/// Each line is a text. In the lists of Kaldi and LibriSpeech, its first word names a file.
Rows rowsOfLines(const Path& path, const FileList& files, const Progress& progress) {
    const TextFile lines = TextFile::ofLines(path, progress);
    const auto namesFile = namingOneOf(files);
    Rows plain, keyed;
    for (size_t i = 0; i < lines.size(); ++i) {
        const std::string& line = plain.texts.emplace_back(trimmed(lines.line(i)));
        const size_t end = std::min(line.find_first_of(" \t|,;"), line.size());
        keyed.keys.push_back(line.substr(0, end));
        keyed.texts.push_back(trimmed(line.substr(std::min(end + 1, line.size()))));
    }
    const auto naming = static_cast<size_t>(std::ranges::count_if(keyed.keys, namesFile));
    return naming > 0 && naming >= files.size() ? keyed : plain;
}

size_t textColumnOf(const Table& table, const std::vector<std::string>& titles, std::optional<size_t> keys) {
    for (const std::string& title : titles)
        if (std::ranges::count(table.titles(), title, lowerCase) > 0) return table.column(title);
    std::vector<size_t> others;
    for (size_t column = 0; column < table.width(); ++column) {
        const std::vector<std::string> cells = table.firstCells(column);
        if (column != keys &&
            !std::ranges::all_of(cells, [](const std::string& cell) { return cell.empty() || isNumber(cell); }))
            others.push_back(column);
    }
    require(others.size() == 1,
            "no one column plainly holds the texts; give it the title 'text', or choose it with --label-column");
    return others[0];
}

Rows rowsOfTable(const Path& path, const std::string& column, const FileList& files, const Progress& progress) {
    const std::vector<std::string> titles =
        column.empty() ? std::vector<std::string>{"transcript", "transcription", "label",   "target",
                                                  "reference",  "text",          "sentence"}
                       : std::vector{column};
    const Table table(path, titles, progress);
    const auto namesFile = namingOneOf(files);
    std::optional<size_t> keys;
    // A column of names with their endings is surer than one of bare stems, which may be mere row numbers.
    for (const bool needsEnding : {true, false})
        for (size_t each = 0; each < table.width() && !keys && table.size() > 0; ++each)
            if (const std::vector<std::string> cells = table.firstCells(each);
                std::ranges::any_of(cells, [&](const std::string& cell) {
                    return namesFile(cell) && (!needsEnding || isFileName(cell));
                }))
                keys = each;
    const size_t texts = column.empty() ? textColumnOf(table, titles, keys) : table.column(column);
    if (keys == texts) keys.reset();  // such as spoken digits, in files that are named by numbers
    table.refuseNested(texts);
    Rows rows;
    for (size_t index = 0; index < table.size(); ++index) {
        const CsvRow row = table[index];
        rows.texts.push_back(trimmed(row[texts]));
        if (keys) rows.keys.push_back(trimmed(row[*keys]));
    }
    return rows;
}

}  // namespace

std::vector<std::string> readTranscripts(const Path& path, const std::string& column, size_t count,
                                         const FileList& files, const Progress& progress) {
    const Rows rows =
        holdsTable(path) ? rowsOfTable(path, column, files, progress) : rowsOfLines(path, files, progress);
    if (rows.keys.empty()) {
        require(rows.texts.size() == count, "there are {} for {}", countText(rows.texts.size(), "text"),
                countText(count, "sample"));
        return rows.texts;
    }
    std::vector<std::string> texts;
    for (const size_t row : rowsOfFiles(rows.keys, files)) texts.push_back(rows.texts[row]);
    return texts;
}

}  // namespace ql
