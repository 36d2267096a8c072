#include "core/samples/table_samples.h"

#include <cmath>
#include <format>
#include <ranges>

#include "core/model/class_scores.h"
#include "core/samples/label_sheet.h"
#include "core/samples/side_files.h"
#include "core/support/names.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

/// One input, and the columns that fill a sample of it.
struct Filling {
    Shape shape;  // of a sample
    bool hasBatchAxis;
    std::vector<size_t> columns;
};

/// The column of the input's name; or those of that name and a number, such as x0, x_1 or x[2], in the numbers' order.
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

/// Those that hold something, and are neither the labels nor the samples' names.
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
            return title.empty() || namesSamples(title) || (namesLabels(title) && !(isExact && title == "y"));
        });
    const auto holdsNoNumber = [&](size_t column) {
        return std::ranges::none_of(table.firstCells(column),
                                    [&](const std::string& cell) { return cell.find_first_of("0123456789") < 2; });
    };
    if (std::ssize(columns) > wanted) std::erase_if(columns, holdsNoNumber);
    return columns;
}

Filling fillingOf(const Table& table, const Value& input, bool isAlone, const SampleOptions& options,
                  const Progress& progress) {
    require(isNumeric(input.type.element), "input '{}' takes {}, which columns of numbers cannot give", input.name,
            input.type.describe());
    Filling filling{input.type.dims ? input.type.sizes() : Shape(2, -1), false, columnsNamed(table, input.name)};
    Shape& shape = filling.shape;
    filling.hasBatchAxis = shape.size() > 1 || (shape.size() == 1 && (shape[0] <= 1 || filling.columns.size() == 1));
    if (filling.hasBatchAxis) shape.erase(shape.begin());
    const int64_t open = std::ranges::count(shape, -1);
    int64_t size = 1;
    for (const int64_t each : shape) size *= std::abs(each);
    const bool isByPlace = isAlone && (filling.columns.empty() || (open == 0 && std::ssize(filling.columns) < size));
    if (isByPlace) filling.columns = featureColumns(table, options, size);
    const int64_t count = std::ssize(filling.columns);
    std::vector<std::string> names;
    for (const size_t column : filling.columns | std::views::take(12)) names.push_back(table.nameOf(column));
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
            std::format("{}: input '{}' gets the columns {}, in this order", options.source, input.name, listed));
    return filling;
}

Tensor valuesOf(const Table& table, const Filling& filling, std::span<const size_t> rows, DType type) {
    std::vector<double> values;
    for (const size_t index : rows) {
        const CsvRow row = table[index];
        for (const size_t column : filling.columns) {
            const std::optional<double> number = table.numberOf(row[column]);
            if (!number)
                invalid("{}, column {}: {}", table.placeOf(index), table.nameOf(column),
                        trimmed(row[column]).empty()
                            ? "the cell is empty"
                            : std::format("'{}' is not plainly a number", shortened(row[column], 60)));
            values.push_back(*number);
        }
    }
    Shape shape = filling.shape;
    if (filling.hasBatchAxis) shape.insert(shape.begin(), std::ssize(rows));
    return isFloat(type) ? Tensor::of(values, shape).to(type)
                         : Tensor::of(values, shape);  // integers are checked later
}

}  // namespace

std::optional<size_t> labelColumnOf(const Table& table, const Model& model, const std::vector<size_t>& taken,
                                    const SampleOptions& options, const Progress& progress) {
    if (!options.labels.empty()) return std::nullopt;
    if (!options.labelColumn.empty() && !options.mayLackLabels) return table.column(options.labelColumn);
    const int64_t classes = declaredClasses(model);
    std::vector<size_t> likely;
    for (size_t column = 0; column < table.width() && classes > 0; ++column) {
        const std::string title = table.titles().empty() ? "" : table.titles()[column];
        const bool isNamed = !options.labelColumn.empty() ? options.labelColumn == std::to_string(column + 1) ||
                                                                lowerCase(options.labelColumn) == lowerCase(title)
                             : table.titles().empty() ? table.width() == taken.size() + 1 && table.size() > 2 * classes
                                                      : namesLabels(title);
        const auto isNoClass = [&](const std::string& cell) {
            const std::optional<double> number = finiteIn(cell);
            return number ? *number < 0 || *number >= static_cast<double>(classes) || *number != std::floor(*number)
                          : cell.empty() || title.empty();
        };
        if (isNamed && std::ranges::count(taken, column) == 0 &&
            std::ranges::none_of(table.firstCells(column), isNoClass))
            likely.push_back(column);
    }
    if (likely.size() != 1) return std::nullopt;
    if (options.labelColumn.empty())
        progress.warn(std::format("{}: the labels are taken from column {}", options.source, table.nameOf(likely[0])));
    return likely[0];
}

Labels labelsOfColumn(const Table& table, std::optional<size_t> column, size_t count,
                      const std::function<size_t(size_t)>& rowOf, const Model& model, const SampleOptions& options,
                      const Progress& progress) {
    if (!column) return {};
    Labels labels = labelsOfCells(
        count, [&](size_t i) { return trimmed(table[rowOf(i)][*column]); },
        [&](size_t i) { return std::format("{}, column {}", table.placeOf(rowOf(i)), table.nameOf(*column)); });
    if (numberByClassNames(labels, classNamesOf(model), progress) || labels.names == 0) return labels;
    const bool isUsable = !options.labelColumn.empty() || labels.names == declaredClasses(model);
    progress.warn(std::format("{}: {}", options.source,
                              isUsable ? "the labels are names, which are numbered in sorted order"
                                       : ambiguousNames(labels.names, declaredClasses(model)) + ". They are not used"));
    return isUsable ? labels : Labels();
}

RawSamples tableSamples(const Model& model, const SampleOptions& options, const Progress& progress) {
    fileSize(options.source);  // a missing file is the likelier fault, and is named first
    require(options.text.columns.empty(), "the model takes no tokens, so it cannot read text");
    const std::vector<TensorId> inputs = model.inputs();
    std::vector<std::string> titles{options.labels.empty() ? options.labelColumn : ""};
    for (const TensorId id : inputs) titles.push_back(model[id].name);
    const Table table(options.source, titles, progress);
    std::vector<std::pair<Filling, DType>> fillings;
    std::vector<size_t> taken;
    int64_t fixed = 0;
    for (const TensorId id : inputs) {
        const Filling& filling =
            fillings.emplace_back(fillingOf(table, model[id], inputs.size() == 1, options, progress), model.typeOf(id))
                .first;
        taken.insert(taken.end(), filling.columns.begin(), filling.columns.end());
        fixed = std::max(fixed, !filling.hasBatchAxis ? 1 : model[id].type.dims ? model[id].type.sizes()[0] : 0);
    }
    const auto feedOf = [table, fillings](std::span<const size_t> rows) {
        Feed feed;
        for (const auto& [filling, type] : fillings) feed.push_back(valuesOf(table, filling, rows, type));
        return feed;
    };
    for (size_t row = 0; row < table.size(); ++row) feedOf({&row, 1});  // a bad cell is found before a long run
    const auto show = [table, taken](size_t index) {
        const CsvRow row = table[index];
        std::vector<std::string> cells;
        for (const size_t column : taken | std::views::take(24))
            cells.push_back((table.titles().empty() ? "" : table.titles()[column] + " = ") + trimmed(row[column]));
        return Exhibit{joinText(cells) + (taken.size() > cells.size() ? ", …" : "")};
    };
    return {.count = table.size(),
            .fixedBatch = fixed,
            .feedOf = feedOf,
            .describe = [table, source = options.source](
                            size_t row) { return std::format("{}, {}", source, table.placeOf(row)); },
            .show = show,
            .files = FileList::of(options.source),
            .labels = labelsOfColumn(table, labelColumnOf(table, model, taken, options, progress), table.size(),
                                     std::identity(), model, options, progress)};
}

}  // namespace ql
