#include "core/samples/side_files.h"

#include <nlohmann/json.hpp>

#include "core/support/json_limits.h"

namespace ql {

using Json = nlohmann::json;

Path sideFile(const Path& model, std::string_view name) {
    if (model.empty()) return {};  // it was made in memory
    const Path folder = std::filesystem::absolute(model).parent_path();
    std::error_code ignored;
    for (const Path& path : {folder / name, folder.parent_path() / name})
        if (std::filesystem::is_regular_file(path, ignored)) return path;
    return {};
}

std::string readSideFile(const Path& path) {
    constexpr uint64_t kLargest = 16'000'000;
    std::string json = readFile(path, kLargest);
    checkJsonLimits(json);
    return json;
}

std::vector<int64_t> configuredNumbers(const Model& model, std::string_view file,
                                       std::initializer_list<const char*> pointers) {
    const Path path = sideFile(model.path, file);
    if (path.empty()) return {};
    const Json root = concerning(path.string(), [&] { return Json::parse(readSideFile(path), nullptr, false); });
    require(root.is_object(), "{}: this is not a JSON object", path.string());
    std::vector<int64_t> numbers;
    for (const char* pointer : pointers) {
        if (!numbers.empty() || !root.contains(Json::json_pointer(pointer))) continue;
        for (const Json& value : root.at(Json::json_pointer(pointer)))  // a number is a list of itself
            if (value.is_number_integer()) numbers.push_back(value.get<int64_t>());
    }
    return numbers;
}

std::vector<std::string> classNamesOf(const Model& model) {
    const Path path = sideFile(model.path, "config.json");
    if (path.empty()) return {};
    const Json root = concerning(path.string(), [&] { return Json::parse(readSideFile(path), nullptr, false); });
    if (!root.contains("id2label") || !root["id2label"].is_object()) return {};
    std::vector<std::string> names(root["id2label"].size());
    for (const auto& [number, name] : root["id2label"].items()) {
        const size_t index = numberIn<size_t>(number).value_or(names.size());
        if (index >= names.size() || !name.is_string()) return {};
        names[index] = name.get<std::string>();
    }
    return names;
}

}  // namespace ql
