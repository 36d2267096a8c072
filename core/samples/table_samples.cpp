#include "core/samples/table_samples.h"

#include <cmath>
#include <ranges>

#include "core/samples/label_sheet.h"
#include "core/support/names.h"
#include "core/task/class_scores.h"
#include "core/task/side_files.h"
#include "core/task/tabular.h"

namespace ql {
namespace {

/// The table columns that fill one sample of one model input.
struct InputColumns {
    Shape shape;  // of one sample, without the batch axis
    bool hasBatchAxis;
    std::vector<size_t> columns;
    bool takesMissing = false;  // whether a cell without a value becomes NaN
};

/// Whether the cell is empty, or holds one of the words that pandas, R, databases and spreadsheets write for no value.
bool isMissing(const std::string& cell) {
    static const std::set<std::string> kWords{"", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "?"};
    return kWords.contains(lowerCase(trimmed(cell)));
}

/// Returns the column that is titled like the input. Failing that, returns the columns that are titled with the input's
/// name and a number, such as x0, x_1 or x[2], sorted by that number.
std::vector<size_t> columnsNamed(const Table& table, const std::string& input) {
    const std::string name = lowerCase(input);
    if (std::ranges::count(table.titles(), name, lowerCase) > 0) return {table.column(input)};
    std::multimap<size_t, size_t> numbered;
    for (size_t column = 0; column < table.titles().size(); ++column) {
        std::string title = lowerCase(table.titles()[column]);
        if (!title.starts_with(name)) continue;
        title.erase(0, title.find_first_not_of("_.[ ", name.size()));
        if (const auto number = numberIn<size_t>(title.substr(0, title.size() - (title.ends_with(']') ? 1 : 0))))
            numbered.emplace(*number, column);
    }
    std::vector<size_t> columns;
    for (const auto& [number, column] : numbered) columns.push_back(column);
    return columns;
}

/// Returns the non-empty columns that hold neither labels nor sample ids. `wanted` is the number of values that the
/// input takes, which settles doubtful columns.
std::vector<size_t> featureColumns(const Table& table, const SampleOptions& options, int64_t wanted) {
    std::vector<size_t> columns;
    for (size_t column = 0; column < table.width(); ++column)
        if (!std::ranges::all_of(table.firstCells(column), &std::string::empty)) columns.push_back(column);
    const bool hasLabels = !options.labelColumn.empty() && options.labels.empty();
    if (hasLabels && (!options.mayLackLabels || std::ssize(columns) != wanted))
        std::erase(columns, table.column(options.labelColumn));
    if (!table.titles().empty())
        std::erase_if(columns, [&, isExact = std::ssize(columns) == wanted](size_t column) {
            const std::string title = lowerCase(table.titles()[column]);
            return title.empty() || isIdColumnName(title) || (isLabelColumnName(title) && !(isExact && title == "y"));
        });
    const auto holdsNoNumber = [&](size_t column) {
        return std::ranges::none_of(table.firstCells(column),
                                    [&](const std::string& cell) { return cell.find_first_of("0123456789") < 2; });
    };
    if (std::ssize(columns) > wanted) std::erase_if(columns, holdsNoNumber);
    return columns;
}

InputColumns inputColumnsOf(const Table& table, const Value& input, bool isAlone, const SampleOptions& options,
                            const Progress& progress) {
    require(isNumeric(input.type.element), "input '{}' takes {}, which columns of numbers cannot give", input.name,
            input.type.describe());
    InputColumns mapping{input.type.dims ? input.type.sizes() : Shape(2, -1), false, columnsNamed(table, input.name)};
    Shape& shape = mapping.shape;
    mapping.hasBatchAxis = shape.size() > 1 || (shape.size() == 1 && (shape[0] <= 1 || mapping.columns.size() == 1));
    if (mapping.hasBatchAxis) shape.erase(shape.begin());
    const int64_t open = std::ranges::count(shape, -1);
    int64_t size = 1;
    for (const int64_t each : shape) size *= std::abs(each);
    const bool isByPlace = isAlone && (mapping.columns.empty() || (open == 0 && std::ssize(mapping.columns) < size));
    if (isByPlace) mapping.columns = featureColumns(table, options, size);
    const int64_t count = std::ssize(mapping.columns);
    std::vector<std::string> names;
    for (const size_t column : mapping.columns | std::views::take(12)) names.push_back(table.nameOf(column));
    const std::string listed = joinText(names) + (count > 12 ? ", …" : "");
    require(count > 0, "no column is named after input '{}' ({}); {}", input.name, input.type.describe(),
            table.titles().empty() ? "the table has no header" : "there are: " + joinText(table.titles()));
    require(size > 0 && (open == 0 ? count == size : open == 1 && count % size == 0),
            "input '{}' takes {}, but there {}{} for it ({}); name its columns {}0, {}1, …, or give --label-column",
            input.name, input.type.describe(), count == 1 ? "is " : "are ", countText(count, "column"), listed,
            input.name, input.name);
    std::ranges::replace(shape, -1, count / size);
    if (isByPlace && !table.titles().empty())
        progress.warn(
            formatted("{}: input '{}' gets the columns {}, in this order", options.source, input.name, listed));
    return mapping;
}

Tensor valuesOf(const Table& table, const InputColumns& mapping, std::span<const size_t> rows, DType type) {
    std::vector<double> values;
    for (const size_t index : rows) {
        const CsvRow row = table[index];
        for (const size_t column : mapping.columns)
            values.push_back(mapping.takesMissing && isMissing(row[column]) ? NAN
                                                                            : table.requireNumber(row, index, column));
    }
    Shape shape = mapping.shape;
    if (mapping.hasBatchAxis) shape.insert(shape.begin(), std::ssize(rows));
    return isFloat(type) ? Tensor::of(values, shape).to(type)
                         : Tensor::of(values, shape);  // fitInput() checks and converts integers later
}

/// Whether the cell is a number that is not a valid class index: negative, fractional, or at least `classes`.
bool isBeyondClasses(const Table& table, const std::string& cell, int64_t classes) {
    const std::optional<double> number = table.numberOf(cell);
    return number && (*number < 0 || *number >= static_cast<double>(classes) || *number != std::floor(*number));
}

/// Returns the column that `--label-column` names, or nullopt if it is missing, empty or one of the inputs in `taken`.
std::optional<size_t> columnIfPresent(const Table& table, const std::string& given, const std::vector<size_t>& taken) {
    const std::optional<size_t> number = numberIn<size_t>(given);
    if (number ? *number > table.width()
               : std::ranges::count(table.titles(), lowerCase(trimmed(given)), lowerCase) == 0)
        return std::nullopt;
    const size_t column = table.column(given);
    const bool isEmpty = std::ranges::all_of(table.firstCells(column), &std::string::empty);
    return isEmpty || std::ranges::count(taken, column) > 0 ? std::nullopt : std::optional(column);
}

/// Finds the label column of a table without a header: the only column that is not an input, provided that at least 90%
/// of its first cells are class indices of the model.
std::optional<size_t> untitledLabels(const Table& table, const std::vector<size_t>& taken, int64_t classes) {
    if (table.width() != taken.size() + 1 || table.size() <= 2 * classes) return std::nullopt;
    size_t column = 0;
    while (std::ranges::count(taken, column) > 0) ++column;
    const auto isClass = [&](const std::string& cell) {
        return isNumber(cell) && !isBeyondClasses(table, cell, classes);
    };
    const std::vector<std::string> cells = table.firstCells(column);
    // A few bad cells must not hide the column: reading the labels will report them.
    return 10 * std::ranges::count_if(cells, isClass) >= 9 * std::ssize(cells) ? std::optional(column) : std::nullopt;
}

/// Finds the label column by a title such as `label`. A column is passed over if most of its cells cannot be classes,
/// as with a test set's withheld labels or a regression's targets.
std::optional<size_t> titledLabels(const Table& table, const std::vector<size_t>& taken, int64_t classes,
                                   const std::vector<std::string>& classNames, const SampleOptions& options,
                                   const Progress& progress) {
    std::vector<size_t> likely;
    std::vector<std::string> names;
    for (size_t column = 0; column < table.width(); ++column) {
        if (!isLabelColumnName(table.titles()[column]) || std::ranges::count(taken, column) > 0) continue;
        const std::vector<std::string> cells = table.firstCells(column);
        const auto isClass = [&](const std::string& cell) {
            return !cell.empty() &&
                   (!isBeyondClasses(table, cell, classes + 1) || std::ranges::count(classNames, cell) > 0);
        };
        if (2 * std::ranges::count_if(cells, isClass) >= std::ssize(cells)) likely.push_back(column);
        names.push_back(table.nameOf(column));
    }
    if (likely.size() == 1) return likely[0];
    if (!names.empty())
        progress.warn(formatted("{}: no labels are taken from column {}, since {}", options.source, joinText(names),
                                likely.empty() ? formatted("most cells hold none of the model's {} classes", classes)
                                               : "several may hold them; choose one with --label-column"));
    return std::nullopt;
}

}  // namespace

std::optional<size_t> labelColumnOf(const Table& table, const Model& model, const std::vector<size_t>& taken,
                                    const SampleOptions& options, const Progress& progress) {
    if (!options.labels.empty()) return std::nullopt;
    if (!options.labelColumn.empty())
        return options.mayLackLabels ? columnIfPresent(table, options.labelColumn, taken)
                                     : table.column(options.labelColumn);
    const int64_t classes = declaredClasses(model);
    if (classes == 0) return std::nullopt;
    const std::optional<size_t> column =
        table.titles().empty() ? untitledLabels(table, taken, classes)
                               : titledLabels(table, taken, classes, classNamesOf(model), options, progress);
    if (column)
        progress.warn(formatted("{}: the labels are taken from column {}", options.source, table.nameOf(*column)));
    return column;
}

Labels labelsOfColumn(const Table& table, std::optional<size_t> column, size_t count,
                      const std::function<size_t(size_t)>& rowOf, const Model& model, const SampleOptions& options,
                      const Progress& progress) {
    if (!column) return {};
    table.refuseNested(*column);
    const auto cellAt = [&](size_t i) {
        const std::string cell = trimmed(table[rowOf(i)][*column]);
        const std::optional<double> number = table.numberOf(cell);
        return number ? formatted("{}", *number) : cell;  // so that `1,0` is class 1
    };
    const auto placeOf = [&](size_t i) {
        return formatted("{}, column {}", table.placeOf(rowOf(i)), table.nameOf(*column));
    };
    if (std::optional<Labels> named = labelsByNumericNames(count, cellAt, classNamesOf(model), progress)) return *named;
    Labels labels = labelsOfCells(count, cellAt, placeOf);
    const int64_t classes = declaredClasses(model);
    const auto beyond = std::ranges::find_if(labels.classes, [&](int64_t label) { return label >= classes; });
    if (labels.names == 0 && classes > 0 && beyond != labels.classes.end()) {
        require(!options.labelColumn.empty(), "{}: label {} is not one of the model's {} classes, which count from 0",
                placeOf(beyond - labels.classes.begin()), *beyond, classes);
    }
    if (numberByClassNames(labels, classNamesOf(model), progress) || labels.names == 0) return labels;
    const bool isUsable = !options.labelColumn.empty() || labels.names == declaredClasses(model);
    progress.warn(formatted("{}: {}", options.source,
                            isUsable ? "the labels are names, which are numbered in sorted order"
                                     : ambiguousNames(labels.names, declaredClasses(model)) + ". They are not used"));
    return isUsable ? labels : Labels();
}

RawSamples tableSamples(const Model& model, const SampleOptions& options, const Progress& progress) {
    fileSize(options.source);  // throws if the file is missing, which is the likelier fault
    require(options.preparation.text.columns.empty(), "the model takes no tokens, so it cannot read text");
    const std::vector<TensorId> inputs = model.inputs();
    std::vector<std::string> titles{options.labels.empty() ? options.labelColumn : ""};
    for (const TensorId id : inputs) titles.push_back(model[id].name);
    const Table table(options.source, titles, progress);
    std::vector<std::pair<InputColumns, DType>> mappings;
    std::vector<size_t> taken;
    int64_t fixed = 0;
    for (const TensorId id : inputs) {
        InputColumns& mapping =
            mappings
                .emplace_back(inputColumnsOf(table, model[id], inputs.size() == 1, options, progress), model.typeOf(id))
                .first;
        mapping.takesMissing = takesMissingValues(model, id);
        taken.insert(taken.end(), mapping.columns.begin(), mapping.columns.end());
        fixed = std::max(fixed, !mapping.hasBatchAxis ? 1 : model[id].type.dims ? model[id].type.sizes()[0] : 0);
    }
    const auto feedOf = [table, mappings](std::span<const size_t> rows) {
        Feed feed;
        for (const auto& [mapping, type] : mappings) feed.push_back(valuesOf(table, mapping, rows, type));
        return feed;
    };
    for (size_t row = 0; row < table.size(); ++row) feedOf({&row, 1});  // report a bad cell now, not during a long run
    const auto show = [table, taken](size_t index) {
        const CsvRow row = table[index];
        std::vector<std::string> cells;
        for (const size_t column : taken | std::views::take(24))
            cells.push_back((table.titles().empty() ? "" : table.titles()[column] + " = ") + trimmed(row[column]));
        return SampleView{joinText(cells) + (taken.size() > cells.size() ? ", …" : "")};
    };
    return {.count = table.size(),
            .fixedBatch = fixed,
            .feedOf = feedOf,
            .describe = [table, source = options.source](
                            size_t row) { return formatted("{}, {}", source, table.placeOf(row)); },
            .show = show,
            .files = FileList::of(options.source),
            .labels = labelsOfColumn(table, labelColumnOf(table, model, taken, options, progress), table.size(),
                                     std::identity(), model, options, progress)};
}

}  // namespace ql
