#include "core/task/side_files.h"

#include "core/support/names.h"
#include "core/support/side_config.h"
#include "core/task/class_scores.h"
#include "core/task/corrections.h"
#include "core/task/tabular.h"

namespace ql {
namespace {

/// Parses the text of a Python dict from consecutive numbers to quoted names, such as `{0: 'cat', 1: "dog's bowl"}`.
/// The result is empty for any other text.
std::vector<std::string> namesInDict(std::string_view text) {
    std::vector<std::string> names;
    while (text != "}") {
        const std::string key = formatted("{}{}: ", names.empty() ? "{" : ", ", names.size());
        if (!text.starts_with(key) || text.size() == key.size()) return {};
        text.remove_prefix(key.size());
        const size_t end = text.find(text.front(), 1);
        if (end == std::string_view::npos || (text.front() != '\'' && text.front() != '"')) return {};
        names.emplace_back(text.substr(1, end - 1));
        text.remove_prefix(end + 1);
    }
    return names;
}

/// Reads a JSON object from numbers to names, as `id2label` is. The result is empty unless each number has a name.
std::vector<std::string> namesByNumber(const SideConfig::Json& object) {
    std::vector<std::string> names(object.size());
    for (const auto& [number, name] : object.items()) {
        const size_t index = numberIn<size_t>(number).value_or(names.size());
        if (index >= names.size() || !name.is_string()) return {};
        names[index] = name.get<std::string>();
    }
    return names;
}

/// Reads names in the forms that exporters write: a Python dict, a JSON list or object, or a list with commas.
std::vector<std::string> namesInText(const std::string& text) {
    if (text.starts_with("{0: ")) return namesInDict(text);
    if (text.starts_with('[') || text.starts_with('{')) {
        if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > 64) return {};  // too deep to parse safely
        const SideConfig::Json json = SideConfig::Json::parse(text, nullptr, false);
        return json.is_structured() ? namesByNumber(json) : std::vector<std::string>();
    }
    std::vector<std::string> names;
    for (const auto name : std::views::split(text, ',')) names.emplace_back(name.begin(), name.end());
    for (std::string& name : names) name.erase(0, name.find_first_not_of(' '));
    return names.size() > 1 ? names : std::vector<std::string>();
}

/// Returns the class names in the model's metadata, or else those of a ZipMap.
std::vector<std::string> namesInModel(const Model& model) {
    constexpr std::array<std::string_view, 5> kKeys{"names", "classes", "class_names", "labels", "id2label"};
    for (const auto& [key, value] : model.metadata) {
        if (std::ranges::count(kKeys, lowerCase(key)) == 0) continue;
        const std::vector<std::string> names = namesInText(value);
        // Only Ultralytics's key is sure to hold classes. Another must have as many as the model's output.
        if (key == "names" || (!names.empty() && std::ssize(names) == declaredClasses(model))) return names;
    }
    return zipMapClassesOf(model);
}

}  // namespace

std::vector<Path> sideFolders(const Path& model) {
    if (model.empty()) return {};
    const Path folder = std::filesystem::absolute(model).lexically_normal().parent_path();
    return {folder, folder.parent_path()};
}

Path fileIn(const Path& folder, std::string_view name) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(folder / name, ignored) ? folder / name : Path();
}

Path sideFile(const Path& model, std::string_view name) {
    for (const Path& folder : sideFolders(model))
        if (Path path = fileIn(folder, name); !path.empty()) return path;
    return {};
}

std::vector<int64_t> configuredNumbers(const Model& model, std::string_view file,
                                       std::initializer_list<const char*> pointers) {
    return SideConfig::read(sideFile(model.path, file)).integers(pointers);
}

std::optional<std::vector<std::string>> configuredClassNames(const Model& model) {
    const SideConfig::Json root = SideConfig::read(sideFile(model.path, "config.json")).root();
    if (!root.contains("id2label") || !root["id2label"].is_object()) return std::nullopt;
    return namesByNumber(root["id2label"]);
}

std::vector<std::string> classNamesOf(const Model& model) {
    if (const std::vector<std::string>& stated = Corrections::of(model).classNames; !stated.empty()) return stated;
    if (std::optional<std::vector<std::string>> configured = configuredClassNames(model)) return std::move(*configured);
    return namesInModel(model);
}

}  // namespace ql
