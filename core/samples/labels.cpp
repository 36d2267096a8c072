#include "core/samples/labels.h"

#include <cmath>
#include <map>
#include <set>

#include "core/samples/label_sheet.h"
#include "core/samples/npz.h"
#include "core/samples/picture_folder.h"
#include "core/support/names.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

int64_t classOf(double number) {
    require(number >= 0 && number < 1e9 && number == std::floor(number), "label ", number,
            " is not a whole number from 0");
    return static_cast<int64_t>(number);
}

/// Numbers stand for themselves. Names are numbered in sorted order, as training code usually does.
Labels classesOf(const std::vector<std::string>& names, bool areNumbers, const std::vector<std::string>& unused = {}) {
    std::map<std::string, int64_t> numbers;
    for (const std::string& name : unused) numbers[name];
    for (const std::string& name : names) numbers[name];
    for (int64_t next = 0; auto& [name, number] : numbers)
        number = areNumbers ? classOf(finiteIn(name).value_or(-1)) : next++;
    std::vector<int64_t> classes(names.size());
    std::ranges::transform(names, classes.begin(), [&](const std::string& name) { return numbers[name]; });
    return {classes, areNumbers ? 0 : std::ssize(numbers)};
}

Labels labelsOfArray(const Path& path, const std::string& name) {
    const std::vector<Array> arrays = openArrays(path);
    const auto found = !name.empty()        ? std::ranges::find(arrays, name, &Array::name)
                       : arrays.size() == 1 ? arrays.begin()
                                            : std::ranges::find_if(arrays, namesLabels, &Array::name);
    require(found != arrays.end(), "no array is named '", name.empty() ? "labels" : name, "'");
    require(found->problem.empty(), found->problem);
    Tensor values = found->whole();
    if (values.rank() == 2 && values.dim(1) > 1) values = rankAlong(values.to(DType::Float32), 1, 1, true);  // one-hot
    require(values.rank() > 0 && values.size() == values.dim(0),
            "labels are one number for each sample, but the array has shape ", values.shape());
    std::vector<int64_t> classes;
    for (const double value : values.values<double>()) classes.push_back(classOf(value));
    return {classes};
}

/// For each file, the row that names it: by the longest end of its path that any row has, with or without the
/// extension.
std::vector<size_t> rowsOfFiles(const std::vector<std::string>& names, const std::vector<std::string>& files) {
    std::map<std::string, size_t> rows;
    for (size_t row = 0; row < names.size(); ++row) {
        std::string name = names[row];
        std::ranges::replace(name, '\\', '/');
        require(rows.emplace(Path(name).lexically_normal().generic_string(), row).second, "'", name,
                "' is listed twice");
    }
    std::vector<size_t> chosen;
    std::map<size_t, std::string> owners;
    for (const std::string& file : files) {
        const std::string whole = std::filesystem::absolute(file).lexically_normal().generic_string();
        auto found = rows.end();
        for (size_t start = 0; found == rows.end() && start < whole.size();
             start = std::min(whole.find('/', start), whole.size()) + 1) {
            found = rows.find(whole.substr(start));
            if (found == rows.end()) found = rows.find(Path(whole.substr(start)).replace_extension().generic_string());
        }
        require(found != rows.end(), "no row names ", file);
        const auto [owner, isNew] = owners.emplace(found->second, file);
        require(isNew, "the row '", names[found->second], "' fits both ", owner->second, " and ", file,
                "; give more of each path");
        chosen.push_back(found->second);
    }
    return chosen;
}

/// For each sample, its row, if the names are the numbers from 0 or from 1 in any order.
std::vector<size_t> rowsByNumber(const std::vector<std::string>& names) {
    std::map<double, size_t> rows;
    for (size_t row = 0; row < names.size(); ++row) rows.emplace(finiteIn(names[row]).value_or(-1), row);
    const double first = rows.begin()->first;
    std::vector<size_t> chosen;
    for (const auto& [number, row] : rows)
        if ((first == 0 || first == 1) && number == first + static_cast<double>(chosen.size())) chosen.push_back(row);
    return chosen.size() == names.size() ? chosen : std::vector<size_t>();
}

/// For each sample, its row. Empty if the rows are in the samples' order.
std::vector<size_t> rowsOfSamples(const LabelSheet& sheet, const std::vector<std::string>& files, const Path& path,
                                  const Progress& progress) {
    if (sheet.keys.empty()) return {};
    const std::vector<std::string>& best = sheet.keys.front();
    if (!files.empty()) {
        const std::string stem = Path(files[0]).stem().string();
        for (const std::vector<std::string>& names : sheet.keys)
            if (holdsPicture(names[0]) || holdsArrays(names[0]) || std::ranges::count(names, stem) > 0)
                return rowsOfFiles(names, files);
        std::vector<size_t> order = rowsByNumber(best);
        return order.empty() ? rowsOfFiles(best, files) : order;
    }
    // The samples have no names, and were stacked either in the order of the rows or in that of some column.
    std::vector<size_t> order = rowsByNumber(best);
    if (!order.empty()) return order;
    const auto isSorted = [](const auto& names) {
        return std::ranges::is_sorted(names, naturalLess) || std::ranges::is_sorted(names);
    };
    for (const std::vector<std::string>& names : sheet.keys)
        require(
            isSorted(names), "the rows name their samples ('", names[0],
            "', …) in no sorted order, but the samples have no names to match, so a label could be another sample's; "
            "list only the labels, in the samples' order");
    progress.warn(path.string() + ": the samples have no names to match, so the labels are taken in the file's order");
    return {};
}

Labels labelsOfText(const Path& path, const std::string& column, const std::vector<std::string>& files,
                    const Progress& progress) {
    const LabelSheet sheet = readLabelSheet(readFile(path), column);
    const std::vector<std::string>& cells = sheet.labels;
    for (size_t row = 0; row < cells.size(); ++row)
        require(!cells[row].empty(), "the row for '", sheet.keys.empty() ? "" : sheet.keys[0][row],
                "' has no label; the file may hold one header, and then only labelled samples");
    const auto word = std::ranges::find_if_not(cells, isNumber);
    if (word != cells.end() && std::ranges::any_of(cells, isNumber))
        invalid("label '", *word, "' is not a number, as others are; only the first row may be a header");
    if (word != cells.end() && (holdsPicture(*word) || holdsArrays(*word)))
        invalid("'", *word, "' is a file's name, not a label; put each file's label beside it");
    if (word != cells.end())
        progress.warn(path.string() + ": the labels are names, which are numbered in sorted order");
    const Labels labels = classesOf(cells, word == cells.end());
    const std::vector<size_t> order = rowsOfSamples(sheet, files, path, progress);
    Labels matched{std::vector<int64_t>(order.size()), labels.names};
    std::ranges::transform(order, matched.classes.begin(), [&](size_t row) { return labels.classes[row]; });
    return order.empty() ? labels : matched;
}

}  // namespace

std::string ambiguousNames(int64_t names, int64_t classes) {
    return text(
        "the labels have ", countText(names, "name"), " for the model's ", classes,
        " classes, so their sorted order does not give the classes' numbers; label each sample with its number");
}

Labels readLabels(const Path& path, const std::string& column, const std::vector<std::string>& files,
                  const Progress& progress) {
    return holdsArrays(path) ? labelsOfArray(path, column) : labelsOfText(path, column, files, progress);
}

Labels labelsOfFolders(const Path& root, const std::vector<std::string>& files) {
    std::vector<std::string> folders;
    for (const std::string& file : files) {
        const Path relative = Path(file).lexically_relative(root);
        if (!relative.has_parent_path()) return {};
        folders.push_back(relative.begin()->string());
    }
    if (std::ranges::count(folders, folders.front()) == std::ssize(folders)) return {};
    const auto isDigits = [](const std::string& name) {
        return name.size() < 7 && name.find_first_not_of("0123456789") == std::string::npos;
    };
    std::vector<std::string> all;  // a class keeps its number though it has no picture
    std::error_code unknown;
    for (const auto& entry : std::filesystem::directory_iterator(root, unknown))
        if (const std::string name = entry.path().filename().string();
            entry.is_directory(unknown) && !isHiddenName(name))
            all.push_back(name);
    return std::ranges::all_of(folders, isDigits) ? classesOf(folders, true) : classesOf(folders, false, all);
}

}  // namespace ql
