#include "core/samples/labels.h"

#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "core/samples/npz.h"
#include "core/samples/picture_folder.h"
#include "core/support/csv.h"
#include "core/support/names.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

bool namesLabels(std::string_view title) {
    static const std::set<std::string> kTitles{"label",  "labels",  "class", "classes",  "class_id", "label_id",
                                               "target", "targets", "y",     "category", "y_test",   "y_true"};
    return kTitles.contains(lowerCase(title));
}

std::optional<double> finiteIn(std::string_view field) {
    const std::optional<double> number = numberIn<double>(field);
    return number && std::isfinite(*number) ? number : std::nullopt;
}

int64_t classOf(double number) {
    require(number >= 0 && number < 1e9 && number == std::floor(number), "label ", number,
            " is not a whole number from 0");
    return static_cast<int64_t>(number);
}

/// Numbers stand for themselves. Names are numbered in sorted order, as training code usually does.
std::vector<int64_t> classesOf(const std::vector<std::string>& names, bool areNumbers,
                               const std::vector<std::string>& unused = {}) {
    std::map<std::string, int64_t> numbers;
    for (const std::string& name : unused) numbers[name];
    for (const std::string& name : names) numbers[name];
    for (int64_t next = 0; auto& [name, number] : numbers)
        number = areNumbers ? classOf(finiteIn(name).value_or(-1)) : next++;
    std::vector<int64_t> classes(names.size());
    std::ranges::transform(names, classes.begin(), [&](const std::string& name) { return numbers[name]; });
    return classes;
}

bool isNumber(const std::string& field) { return finiteIn(field).has_value(); }

std::vector<int64_t> labelsOfArray(const Path& path) {
    const std::vector<Array> arrays = openArrays(path);
    const auto found = arrays.size() == 1 ? arrays.begin() : std::ranges::find_if(arrays, namesLabels, &Array::name);
    require(found != arrays.end(), "no array is named 'labels'");
    require(found->problem.empty(), found->problem);
    Tensor values = found->whole();
    if (values.rank() == 2 && values.dim(1) > 1) values = rankAlong(values.to(DType::Float32), 1, 1, true);  // one-hot
    require(values.rank() > 0 && values.size() == values.dim(0),
            "labels are one number for each sample, but the array has shape ", values.shape());
    std::vector<int64_t> classes;
    for (const double value : values.values<double>()) classes.push_back(classOf(value));
    return classes;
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
    for (const std::string& file : files) {
        const std::string whole = std::filesystem::absolute(file).lexically_normal().generic_string();
        auto found = rows.end();
        for (size_t start = 0; found == rows.end() && start < whole.size();
             start = std::min(whole.find('/', start), whole.size()) + 1) {
            found = rows.find(whole.substr(start));
            if (found == rows.end()) found = rows.find(Path(whole.substr(start)).replace_extension().generic_string());
        }
        require(found != rows.end(), "no row names ", file);
        chosen.push_back(found->second);
    }
    return chosen;
}

using Rows = std::vector<std::vector<std::string>>;

bool namesSamples(std::string_view title) {
    static const std::set<std::string> kTitles{"file",     "filename", "file_name", "id",   "image",
                                               "image_id", "img",      "index",     "name", "path"};
    return kTitles.contains(lowerCase(title));
}

/// Columns of 0 and 1, with one 1 in each row, become one column of its place. A column of names before them stays.
bool joinOneHot(Rows& rows) {
    for (const size_t first : {0, 1}) {
        const auto isOneHot = [&](const std::vector<std::string>& row) {
            const auto cells = std::span(row).subspan(first);
            return cells.size() > 1 && std::ranges::count(cells, 1, finiteIn) == 1 &&
                   std::ranges::count(cells, 0, finiteIn) + 1 == std::ssize(cells);
        };
        if (!std::ranges::all_of(rows, isOneHot)) continue;
        for (std::vector<std::string>& row : rows) {
            const auto cells = std::span(row).subspan(first);
            row[first] = text(std::ranges::find(cells, 1, finiteIn) - cells.begin());
            row.resize(first + 1);
        }
        return true;
    }
    return false;
}

/// A spreadsheet may have titles above its header, and empty columns beside it.
void dropMargins(Rows& rows) {
    const auto filled = [](const std::vector<std::string>& row) {
        return std::ssize(row) - std::ranges::count(row, "");
    };
    const auto header = std::ranges::find_if(rows, [&](const auto& row) {
        return std::ranges::any_of(row, namesLabels) || filled(row) >= filled(rows.back());
    });
    if (std::ranges::any_of(*header, namesLabels)) rows.erase(rows.begin(), header);
    for (size_t column = rows[0].size(); column-- > 0 && rows[0].size() > 1;) {
        if (!std::ranges::all_of(rows, [&](const auto& row) { return column < row.size() && row[column].empty(); }))
            continue;
        for (std::vector<std::string>& row : rows) row.erase(row.begin() + static_cast<int64_t>(column));
    }
}

/// Each row as a name, which may be empty, and a label.
Rows namesAndLabels(Rows rows) {
    for (std::vector<std::string>& row : rows)  // `name 7`
        if (const size_t space = row[0].rfind(' ');
            row.size() == 1 && space != std::string::npos &&
            (isNumber(row[0].substr(space + 1)) || namesLabels(row[0].substr(space + 1))))
            row = {row[0].substr(0, row[0].find_last_not_of(' ', space) + 1), row[0].substr(space + 1)};
    dropMargins(rows);
    const std::vector<std::string> top = rows[0];
    for (const std::vector<std::string>& row : rows)
        if (row.size() != top.size())
            invalid("the row '", joinText(row), "' has ", countText(row.size(), "field"), ", but the first, '",
                    joinText(top), "', has ", top.size());
    const auto titled = static_cast<size_t>(std::ranges::find_if(top, namesLabels) - top.begin());
    if (titled < top.size() || namesSamples(top[0]) ||
        (rows.size() > 1 && !isNumber(top.back()) && isNumber(rows[1].back())))
        rows.erase(rows.begin());
    require(!rows.empty(), "the file holds no labels");
    require(titled < top.size() || joinOneHot(rows) || top.size() <= 2, "there are ", top.size(),
            " columns; give the one with the labels the title 'label'");
    const size_t column = std::min(titled, rows[0].size() - 1);
    const size_t named = column == 0 || (rows[0].size() > 2 && top[0].empty()) ? 1 : 0;
    for (std::vector<std::string>& row : rows) row = {row.size() > 1 ? row[named] : "", row[column]};
    return rows;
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

std::vector<int64_t> labelsOfText(const Path& path, const std::vector<std::string>& files, const Progress& progress) {
    const Rows rows = parseCsv(readFile(path));
    require(!rows.empty(), "the file holds no labels");
    std::vector<std::string> names;
    std::vector<std::string> labels;
    for (const std::vector<std::string>& row : namesAndLabels(rows)) {
        require(!row[1].empty(), "the row for '", row[0],
                "' has no label; the file may hold one header, and then only labelled samples");
        names.push_back(row[0]);
        labels.push_back(row[1]);
    }
    const auto word = std::ranges::find_if_not(labels, isNumber);
    if (word != labels.end() && std::ranges::any_of(labels, isNumber))
        invalid("label '", *word, "' is not a number, as others are; only the first row may be a header");
    if (word != labels.end() && (holdsPicture(*word) || holdsArrays(*word)))
        invalid("'", *word, "' is a file's name, not a label; put each file's label beside it");
    if (word != labels.end())
        progress.warn(path.string() + ": the labels are names, which are numbered in sorted order");
    std::vector<int64_t> classes = classesOf(labels, word == labels.end());
    if (names[0].empty()) return classes;

    const bool namesFiles = !files.empty() && std::ranges::count(names, Path(files[0]).stem().string()) > 0;
    std::vector<size_t> order = namesFiles ? std::vector<size_t>() : rowsByNumber(names);
    if (order.empty() && !files.empty()) order = rowsOfFiles(names, files);
    if (order.empty())
        progress.warn(path.string() +
                      ": the samples have no names to match, so the labels are taken in the file's order");
    std::vector<int64_t> matched(order.size());
    std::ranges::transform(order, matched.begin(), [&](size_t row) { return classes[row]; });
    return order.empty() ? classes : matched;
}

}  // namespace

std::vector<int64_t> readLabels(const Path& path, const std::vector<std::string>& files, const Progress& progress) {
    return holdsArrays(path) ? labelsOfArray(path) : labelsOfText(path, files, progress);
}

std::vector<int64_t> labelsOfFolders(const Path& root, const std::vector<std::string>& files) {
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
