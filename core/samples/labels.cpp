#include "core/samples/labels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "core/samples/label_sheet.h"
#include "core/samples/npz.h"
#include "core/support/names.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

constexpr const char* kNumberedByNames =
    "the labels are names, which take their numbers from the model, its config.json or --class-names";

int64_t classOf(double number) {
    require(number >= 0 && number < 1e9 && number == std::floor(number), "label {:g} is not a whole number from 0",
            number);
    return static_cast<int64_t>(number);
}

/// Converts `count` cells to labels. If `areNumbers`, each cell is its own class number. Otherwise the names are
/// numbered in sorted order, as training code usually does. Names in `unused` take a number even if no cell has them.
Labels classesOf(size_t count, const std::function<std::string(size_t)>& nameAt, bool areNumbers,
                 const std::vector<std::string>& unused = {}) {
    std::map<std::string, int64_t> numbers;
    for (const std::string& name : unused) numbers[name];
    for (size_t i = 0; i < count; ++i) numbers[nameAt(i)];
    Labels labels{std::vector<int64_t>(count)};
    for (auto& [name, number] : numbers) {
        number = areNumbers ? classOf(parseFinite(name).value_or(-1)) : labels.names++;
        if (!areNumbers) labels.sortedNames.push_back(name);
    }
    for (size_t i = 0; i < count; ++i) labels.classes[i] = numbers[nameAt(i)];
    return labels;
}

Labels labelsOfArray(const Path& path, const std::string& name) {
    const std::vector<Array> arrays = openArrays(path);
    const auto found = !name.empty()        ? std::ranges::find(arrays, name, &Array::name)
                       : arrays.size() == 1 ? arrays.begin()
                                            : std::ranges::find_if(arrays, isLabelColumnName, &Array::name);
    require(found != arrays.end(), "no array is named '{}'", name.empty() ? "labels" : name);
    require(found->problem.empty(), "{}", found->problem);
    return labelsOfTensor(found->whole());
}

/// Returns each sample's row, if `names` are a permutation of consecutive numbers that start at 0 or at 1. Otherwise
/// the result is empty.
std::vector<size_t> rowsByNumber(const std::vector<std::string>& names) {
    std::map<double, size_t> rows;
    for (size_t row = 0; row < names.size(); ++row) rows.emplace(parseFinite(names[row]).value_or(-1), row);
    const double first = rows.begin()->first;
    std::vector<size_t> chosen;
    for (const auto& [number, row] : rows)
        if ((first == 0 || first == 1) && number == first + static_cast<double>(chosen.size())) chosen.push_back(row);
    return chosen.size() == names.size() ? chosen : std::vector<size_t>();
}

/// Returns each sample's row of the sheet. An empty result means that the rows are already in the samples' order.
std::vector<size_t> rowsOfSamples(const LabelSheet& sheet, const FileList& files, const Path& path,
                                  const Progress& progress) {
    if (sheet.keys.empty()) return {};
    const std::vector<std::string>& best = sheet.keys.front();
    if (!files.empty()) {
        const std::string stem = Path(files[0]).stem().string();
        for (const std::vector<std::string>& names : sheet.keys)
            if (isFileName(names[0]) || std::ranges::count(names, stem) > 0) return rowsOfFiles(names, files);
        std::vector<size_t> order = rowsByNumber(best);
        return order.empty() ? rowsOfFiles(best, files) : order;
    }
    // The samples have no names. They may have been stacked in the order of the rows or in the sorted order of a key
    // column, so the rows' order is safe only if the two agree.
    std::vector<size_t> order = rowsByNumber(best);
    if (!order.empty()) return order;
    const auto isSorted = [](const auto& names) {
        return std::ranges::is_sorted(names, naturalLess) || std::ranges::is_sorted(names);
    };
    for (const std::vector<std::string>& names : sheet.keys)
        require(isSorted(names),
                "the rows name their samples ('{}', …) in no sorted order, but the samples have no names to match, so "
                "a label could be another sample's; list only the labels, in the samples' order",
                names[0]);
    progress.warn(
        formatted("{}: the samples have no names to match, so the labels are taken in the file's order", path));
    return {};
}

Labels labelsOfText(const Path& path, const std::string& column, const FileList& files,
                    const std::vector<std::string>& classNames, const Progress& progress) {
    constexpr uint64_t kLargest = 256'000'000;
    const LabelSheet sheet = readLabelSheet(readFile(path, kLargest), column);
    const std::vector<std::string>& cells = sheet.labels;
    for (size_t row = 0; row < cells.size(); ++row)
        require(!cells[row].empty(),
                "the row for '{}' has no label; the file may hold one header, and then only labelled samples",
                sheet.keys.empty() ? "" : sheet.keys[0][row]);
    const auto cellAt = [&](size_t row) { return cells[row]; };
    const std::optional<Labels> named = labelsByNumericNames(cells.size(), cellAt, classNames, progress);
    const Labels labels = named ? *named : labelsOfCells(cells.size(), cellAt, {});
    const std::vector<size_t> order = rowsOfSamples(sheet, files, path, progress);
    Labels matched{std::vector<int64_t>(order.size()), labels.names, labels.sortedNames};
    std::ranges::transform(order, matched.classes.begin(), [&](size_t row) { return labels.classes[row]; });
    return order.empty() ? labels : matched;
}

}  // namespace

std::vector<size_t> rowsOfFiles(const std::vector<std::string>& names, const FileList& files) {
    std::map<std::string, size_t> rows;
    for (size_t row = 0; row < names.size(); ++row) {
        std::string name = names[row];
        std::ranges::replace(name, '\\', '/');
        require(rows.emplace(Path(name).lexically_normal().generic_string(), row).second, "'{}' is listed twice", name);
    }
    std::vector<size_t> chosen;
    std::vector<size_t> owners(names.size(), files.size());
    for (size_t index = 0; index < files.size(); ++index) {
        const std::string file = files[index];
        const std::string whole = std::filesystem::absolute(file).lexically_normal().generic_string();
        auto found = rows.end();
        for (size_t start = 0; found == rows.end() && start < whole.size();
             start = std::min(whole.find('/', start), whole.size()) + 1) {
            found = rows.find(whole.substr(start));
            if (found == rows.end()) found = rows.find(Path(whole.substr(start)).replace_extension().generic_string());
        }
        require(found != rows.end(), "no row names {}", file);
        if (const size_t owner = std::exchange(owners[found->second], index); owner < files.size())
            invalid("the row '{}' fits both {} and {}; give more of each path", names[found->second], files[owner],
                    file);
        chosen.push_back(found->second);
    }
    return chosen;
}

std::string ambiguousNames(int64_t names, int64_t classes) {
    return formatted(
        "the labels have {} for the model's {} classes, so their sorted order does not give the classes' numbers; "
        "label each sample with its number",
        countText(names, "name"), classes);
}

Labels labelsOfCells(size_t count, const std::function<std::string(size_t)>& cellAt,
                     const std::function<std::string(size_t)>& placeOf) {
    const auto at = [&](size_t i) { return placeOf ? placeOf(i) + ": " : ""; };
    std::optional<size_t> word;
    bool hasNumber = false;
    for (size_t i = 0; i < count; ++i) {
        const std::string cell = cellAt(i);
        if (cell.empty()) invalid("{}there is no label", at(i));
        const std::optional<double> number = parseFinite(cell);
        if (number && placeOf) concerning(placeOf(i), [&] { return classOf(*number); });
        hasNumber = hasNumber || number;
        if (!number && !word) word = i;
    }
    if (word && hasNumber)
        invalid("{}label '{}' is not a number, as others are; only the first row may be a header", at(*word),
                cellAt(*word));
    if (word && isFileName(cellAt(*word)))
        invalid("'{}' is a file's name, not a label; put each file's label beside it", cellAt(*word));
    return classesOf(count, cellAt, !word);
}

std::optional<Labels> labelsByNumericNames(size_t count, const std::function<std::string(size_t)>& cellAt,
                                           const std::vector<std::string>& classNames, const Progress& progress) {
    std::map<double, int64_t> positions;
    for (int64_t i = 0; i < std::ssize(classNames); ++i)
        if (const std::optional<double> number = parseFinite(classNames[i])) positions.emplace(*number, i);
    Labels labels;
    bool differs = false;
    for (size_t i = 0; i < count; ++i) {
        const std::optional<double> number = positions.empty() ? std::nullopt : parseFinite(cellAt(i));
        if (!number || !positions.contains(*number)) return std::nullopt;
        labels.classes.push_back(positions.at(*number));
        differs = differs || static_cast<double>(labels.classes.back()) != *number;
    }
    if (differs) progress.warn(kNumberedByNames);
    return labels;
}

std::string plainClassName(std::string name) {
    std::ranges::replace(name, '_', ' ');
    return lowerCase(name);
}

bool numberByClassNames(Labels& labels, const std::vector<std::string>& classNames, const Progress& progress) {
    std::multimap<std::string, int64_t> numbers;
    for (int64_t i = 0; i < std::ssize(classNames); ++i) {
        numbers.emplace(plainClassName(classNames[i]), i);
        // A name such as "tench, Tinca tinca" lists synonyms, and also matches by the first of them alone.
        if (const size_t comma = classNames[i].find(','); comma != std::string::npos)
            numbers.emplace(plainClassName(classNames[i].substr(0, comma)), i);
    }
    if (labels.names == 0 || std::ranges::any_of(labels.sortedNames, [&](const std::string& name) {
            return numbers.count(plainClassName(name)) != 1;
        }))
        return false;
    for (int64_t& label : labels.classes) label = numbers.find(plainClassName(labels.sortedNames[label]))->second;
    labels = {std::move(labels.classes)};
    progress.warn(kNumberedByNames);
    return true;
}

Labels labelsOfTensor(Tensor values) {
    if (values.rank() == 2 && values.dim(1) > 1) values = rankAlong(values.to(DType::Float32), 1, 1, true);  // one-hot
    require(values.rank() > 0 && values.size() == values.dim(0),
            "labels are one number for each sample, but the array has shape {}", values.shape());
    std::vector<int64_t> classes;
    for (const double value : values.values<double>()) classes.push_back(classOf(value));
    return {classes};
}

Labels readLabels(const Path& path, const std::string& column, const FileList& files,
                  const std::vector<std::string>& classNames, const Progress& progress) {
    Labels labels =
        holdsArrays(path) ? labelsOfArray(path, column) : labelsOfText(path, column, files, classNames, progress);
    const auto numberAt = [&](size_t i) { return std::to_string(labels.classes[i]); };
    if (holdsArrays(path))
        labels = labelsByNumericNames(labels.classes.size(), numberAt, classNames, progress).value_or(labels);
    if (!numberByClassNames(labels, classNames, progress) && labels.names > 0)
        progress.warn(formatted("{}: the labels are names, which are numbered in sorted order", path));
    return labels;
}

Labels labelsOfFolders(const Path& root, const FileList& files, const std::vector<std::string>& classNames,
                       const Progress& progress) {
    const auto folderOf = [&](size_t index) {
        const Path relative = Path(files[index]).lexically_relative(root);
        return relative.has_parent_path() ? relative.begin()->string() : "";
    };
    std::set<std::string> folders;
    for (size_t index = 0; index < files.size() && !folders.contains(""); ++index) folders.insert(folderOf(index));
    if (folders.size() < 2 || folders.contains("")) return {};
    if (Labels named = classesOf(files.size(), folderOf, false); numberByClassNames(named, classNames, progress))
        return named;
    const auto isDigits = [](const std::string& name) {
        return name.size() < 7 && name.find_first_not_of("0123456789") == std::string::npos;
    };
    std::vector<std::string> all;  // includes empty subfolders, so that a class without files keeps its number
    std::error_code unknown;
    for (const auto& entry : std::filesystem::directory_iterator(root, unknown))
        if (const std::string name = entry.path().filename().string();
            entry.is_directory(unknown) && !isHiddenName(name))
            all.push_back(name);
    return std::ranges::all_of(folders, isDigits) ? classesOf(files.size(), folderOf, true)
                                                  : classesOf(files.size(), folderOf, false, all);
}

}  // namespace ql
