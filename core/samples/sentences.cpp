#include "core/samples/sentences.h"

#include "core/samples/folders.h"
#include "core/samples/label_sheet.h"
#include "core/samples/table_samples.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

/// Returns the text columns: those that the options name, or else the one column that has a title such as `text`, or
/// else that holds sentences, or else that holds words. Throws if the guess is not unique.
std::vector<size_t> textColumns(const Table& table, const SampleOptions& options, const Progress& progress) {
    std::vector<size_t> columns(options.preparation.text.columns.size());
    std::ranges::transform(options.preparation.text.columns, columns.begin(),
                           [&](const std::string& given) { return table.column(given); });
    require(columns.size() <= 2, "give one text column, or two for pairs");
    if (!columns.empty()) return columns;
    std::vector<size_t> titled;
    std::vector<size_t> wordy;
    std::vector<size_t> lettered;
    std::vector<std::string> names;
    for (size_t column = 0; column < table.width(); ++column) {
        names.push_back(table.nameOf(column));
        const std::vector<std::string> cells = table.firstCells(column);
        const std::string title = table.titles().empty() ? "" : table.titles()[column];
        const bool holdsAnswers = options.hasTextLabels && options.labels.empty() && !options.labelColumn.empty() &&
                                  column == table.column(options.labelColumn);
        if (isLabelColumnName(title) || isIdColumnName(title) || holdsAnswers) continue;
        const auto mostly = [&](const auto& test) {
            return 2 * std::ranges::count_if(cells, test) > std::ssize(cells);
        };
        if (isTextColumnName(title)) titled.push_back(column);
        if (mostly([](const std::string& cell) { return std::ranges::count(cell, ' ') > 1; })) wordy.push_back(column);
        if (mostly([](const std::string& cell) { return !cell.empty() && !isNumber(cell); }))
            lettered.push_back(column);
    }
    columns = !titled.empty() ? titled : !wordy.empty() ? wordy : lettered;
    if (columns.empty())
        for (size_t column = 0; column < table.width(); ++column) table.refuseNested(column);
    require(columns.size() == 1, "{} plainly holds the text; choose among {} with --text-column, twice for pairs",
            columns.empty() ? "no column" : "more than one column", joinText(names));
    if (table.width() > 1)
        progress.warn(formatted("{}: the text is taken from column {}", options.source, table.nameOf(columns[0])));
    return columns;
}

Sentences sentencesOfTable(const Model& model, const SampleOptions& options, const Progress& progress) {
    std::vector<std::string> titles = options.preparation.text.columns;
    if (options.labels.empty()) titles.push_back(options.labelColumn);
    const Table table(options.source, titles, progress);
    const std::vector<size_t> columns = textColumns(table, options, progress);
    for (const size_t column : columns) table.refuseNested(column);
    const auto rows = std::make_shared<std::vector<uint32_t>>();
    std::string firstEmpty;
    for (size_t index = 0; index < table.size(); ++index) {
        progress.stopIfCancelled();
        const CsvRow row = table[index];
        if (std::ranges::any_of(columns, [&](size_t column) { return !trimmed(row[column]).empty(); })) {
            rows->push_back(static_cast<uint32_t>(index));
        } else if (firstEmpty.empty()) {
            firstEmpty = table.placeOf(index);
        }
    }
    require(!rows->empty(), "column {} is empty", table.nameOf(columns[0]));
    if (!firstEmpty.empty())
        progress.warn(formatted("{}: {} without text in column {} will not be used, the first at {}", options.source,
                                countText(table.size() - rows->size(), "row"), table.nameOf(columns[0]), firstEmpty));
    const auto rowOf = [rows](size_t index) { return (*rows)[index]; };
    const std::optional<size_t> labels = options.preparation.text.window > 0 || options.hasTextLabels
                                             ? std::nullopt
                                             : labelColumnOf(table, model, columns, options, progress);
    require(!labels || std::ranges::count(columns, *labels) == 0, "column {} cannot hold both the text and the labels",
            table.nameOf(labels.value_or(0)));
    const auto read = [=](size_t index) {
        const CsvRow row = table[rowOf(index)];
        std::vector<std::string> texts;
        for (const size_t column : columns) {
            std::string& words = texts.emplace_back(row[column]);
            for (size_t at = 0; (at = words.find("\r\n", at)) != std::string::npos;) words.erase(at, 1);
        }
        return texts;
    };
    return {rows->size(), read, [=](size_t index) { return table.placeOf(rowOf(index)); },
            labelsOfColumn(table, labels, rows->size(), rowOf, model, options, progress)};
}

}  // namespace

Sentences sentencesOf(const Model& model, const SampleOptions& options, const Progress& progress) {
    if (holdsTable(options.source)) return sentencesOfTable(model, options, progress);
    if (!options.preparation.text.columns.empty())
        progress.warn(formatted("{}: a .txt file has no columns, so each whole line is a sample", options.source));
    const TextFile file = TextFile::ofLines(options.source, progress);
    const auto read = [file](size_t index) { return std::vector{file.line(index)}; };
    return {file.size(), read, [file](size_t index) { return formatted("line {}", file.lineOf(index)); }};
}

void readRunningText(const Model& model, const SampleOptions& options,
                     const std::function<bool(std::string_view)>& take, const Progress& progress) {
    if (holdsTable(options.source)) {
        const Sentences sentences = sentencesOfTable(model, options, progress);
        for (size_t index = 0; index < sentences.count; ++index) {
            progress.report("Tokenizing", index, sentences.count);
            if (!take(joinText(sentences.read(index), "\n") + "\n")) return;
        }
        return;
    }
    constexpr uint64_t kPiece = 1 << 16;
    const HeldFile file(options.source);
    int64_t line = 1;
    for (uint64_t at = 0; at < file.size();) {
        progress.report("Tokenizing", at / kPiece, file.size() / kPiece);
        std::string piece(std::min(kPiece, file.size() - at), '\0');
        file.read(at, piece.size(), piece.data());
        if (const size_t whole = validUtf8Length(piece); at + piece.size() < file.size() && whole + 4 > piece.size())
            piece.resize(whole);
        checkText(piece, line);
        const bool hasMark = std::exchange(at, at + piece.size()) == 0 && piece.starts_with("\xEF\xBB\xBF");
        line += std::ranges::count(piece, '\n');
        std::erase(piece, '\r');
        if (!take(std::string_view(piece).substr(hasMark ? 3 : 0))) return;
    }
}

}  // namespace ql
