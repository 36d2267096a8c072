#include "core/samples/box_labels.h"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/samples/label_sheet.h"
#include "core/samples/labels.h"
#include "core/samples/text_file.h"
#include "core/support/csv.h"
#include "core/support/json_limits.h"

namespace ql {
namespace {

using Json = nlohmann::json;

/// Returns each category's class, by the category's id. The result is empty unless each one in `used` has the name of
/// exactly one class, or of the class whose number is its id.
std::map<int64_t, int64_t> classesByName(const std::map<int64_t, std::string>& categories,
                                         const std::set<int64_t>& used, const std::vector<std::string>& classNames) {
    std::vector<std::string> names(classNames.size());
    std::ranges::transform(classNames, names.begin(), plainClassName);
    std::map<int64_t, int64_t> classes;
    for (const int64_t id : used) {
        const std::string name = plainClassName(categories.at(id));
        const bool isOwnNumber = id >= 0 && id < std::ssize(names) && names[id] == name;
        if (!isOwnNumber && std::ranges::count(names, name) != 1) return {};
        classes[id] = isOwnNumber ? id : std::ranges::find(names, name) - names.begin();
    }
    return classes;
}

BoxLabels labelsOfCoco(const Json& root, const FileList& files, const std::vector<std::string>& classNames) {
    const Json& images = root.at("images");
    std::vector<std::string> names;
    for (const Json& image : images) names.push_back(image.at("file_name"));
    BoxLabels labels;
    std::map<Json, size_t> pictureOf;
    for (const size_t row : rowsOfFiles(names, files)) {
        const Json& image = images.at(row);
        pictureOf[image.at("id")] = labels.pictures.size();
        labels.pictures.push_back({.width = image.value("width", 0.0), .height = image.value("height", 0.0)});
    }
    std::map<int64_t, std::string> categories;
    for (const Json& category : root.value("categories", Json::array()))
        categories[category.at("id")] = category.value("name", "");
    std::set<int64_t> used;
    for (const Json& object : root.at("annotations")) {
        const auto picture = pictureOf.find(object.at("image_id"));
        if (picture == pictureOf.end()) continue;
        const auto [x, y, width, height] = object.at("bbox").get<std::array<double, 4>>();
        const auto category = object.at("category_id").get<int64_t>();
        const Json crowd = object.value("iscrowd", Json());
        labels.pictures[picture->second].boxes.push_back(
            {x, y, x + width, y + height, category, crowd == 1 || crowd == true});
        used.insert(categories.try_emplace(category).first->first);
    }
    std::map<int64_t, int64_t> numbers = classesByName(categories, used, classNames);
    if (numbers.empty())
        for (const auto& [id, name] : categories) {
            numbers[id] = std::ssize(labels.categories);
            labels.categories.push_back(id);
        }
    for (PictureObjects& picture : labels.pictures)
        for (TrueBox& box : picture.boxes) box.label = numbers.at(box.label);
    return labels;
}

BoxLabels readCoco(const Path& path, const FileList& files, const std::vector<std::string>& classNames) {
    constexpr uint64_t kLargest = 512'000'000;
    const std::string text = readFile(path, kLargest);
    checkJsonLimits(text);
    try {
        const auto skipsOutlines = [](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
            return event != Json::parse_event_t::key || parsed != "segmentation";
        };
        return labelsOfCoco(Json::parse(text, skipsOutlines), files, classNames);
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        invalid("this is not a COCO file with \"images\" and \"annotations\": {}",
                message.substr(message.find("] ") + 2));
    }
}

/// A line is a class and then fractions of the picture: a box's centre and size, or the points of an outline.
TrueBox boxOfYolo(std::string_view line) {
    std::vector<double> numbers;
    for (size_t at = 0; (at = line.find_first_not_of(" \t", at)) != std::string_view::npos;) {
        const size_t end = std::min(line.find_first_of(" \t", at), line.size());
        const std::optional<double> number = parseFinite(line.substr(at, end - at));
        require(number.has_value(), "it must hold only numbers");
        numbers.push_back(number.value_or(0));
        at = end;
    }
    require(numbers.size() >= 5 && (numbers.size() <= 6 || numbers.size() % 2 == 1) && numbers[0] >= 0 &&
                numbers[0] < 1e9 && numbers[0] == std::floor(numbers[0]),
            "it must hold a class, and then a box's centre and size, or the points of an outline");
    require(
        std::ranges::all_of(std::span(numbers).subspan(1, 4), [](double each) { return std::abs(each - 0.5) <= 1; }),
        "its coordinates must be fractions of the picture, and not pixels");
    const auto label = static_cast<int64_t>(numbers[0]);
    if (numbers.size() <= 6)  // a sixth number is a score
        return {numbers[1] - numbers[3] / 2, numbers[2] - numbers[4] / 2, numbers[1] + numbers[3] / 2,
                numbers[2] + numbers[4] / 2, label};
    TrueBox box{HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL, label};
    for (size_t i = 1; i < numbers.size(); i += 2)
        box = {std::min(box.left, numbers[i]), std::min(box.top, numbers[i + 1]), std::max(box.right, numbers[i]),
               std::max(box.bottom, numbers[i + 1]), label};
    return box;
}

/// A picture without a file has no objects.
BoxLabels readYolo(const Path& folder, const Path& root, const FileList& files, const Progress& progress) {
    BoxLabels labels;
    bool hasAny = false;
    for (size_t i = 0; i < files.size(); ++i) {
        progress.stopIfCancelled();
        PictureObjects& objects = labels.pictures.emplace_back(PictureObjects{.width = 1, .height = 1});
        const Path name =
            std::filesystem::is_directory(root) ? Path(files[i]).lexically_relative(root) : Path(files[i]).filename();
        const Path file = (folder / name).replace_extension(".txt");
        if (!std::filesystem::exists(file)) continue;
        hasAny = true;
        if (fileSize(file) == 0) continue;
        concerning(fileNameOf(file), [&] {
            const TextFile lines = TextFile::ofLines(file);
            for (size_t line = 0; line < lines.size(); ++line) {
                objects.boxes.push_back(
                    concerning(formatted("line {}", lines.lineOf(line)), [&] { return boxOfYolo(lines.line(line)); }));
            }
        });
    }
    require(hasAny, "no picture has a file of labels in it, such as {}",
            Path(files[0]).filename().replace_extension(".txt"));
    return labels;
}

}  // namespace

bool holdsBoxes(const Path& labels) {
    std::error_code missing;
    return extensionOf(labels) == ".json" || std::filesystem::is_directory(labels, missing);
}

BoxLabels readBoxLabels(const Path& labels, const Path& root, const FileList& files,
                        const std::vector<std::string>& classNames, const Progress& progress) {
    BoxLabels read = std::filesystem::is_directory(labels) ? readYolo(labels, root, files, progress)
                                                           : readCoco(labels, files, classNames);
    require(std::ranges::any_of(read.pictures, [](const PictureObjects& each) { return !each.boxes.empty(); }),
            "none of these pictures has an object in it");
    return read;
}

}  // namespace ql
