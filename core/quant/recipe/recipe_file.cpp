#include <nlohmann/json.hpp>

#include "core/quant/recipe/recipe_fields.h"
#include "core/support/code_reference.h"
#include "core/support/json_fields.h"
#include "core/support/json_limits.h"

namespace ql {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 3;
constexpr uint64_t kLargestRecipe = 256'000'000;

Json parseStrictly(std::string_view json) {
    require(!json.empty(), "the file is empty");
    require(!json.starts_with("\xFF\xFE") && !json.starts_with("\xFE\xFF"), "the file is in UTF-16; save it as UTF-8");
    checkJsonLimits(json, {.depth = 16, .refusesRepeatedKeys = true});
    try {
        return Json::parse(json, nullptr, true, true);
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        invalid("this is not valid JSON: {}", message.substr(message.find("] ") + 2));
    }
}

/// Refuses a name that is not UTF-8, which JSON cannot hold. If its bytes were replaced, the saved recipe would not
/// find its file or node.
void requireUtf8(const Json& fields) {
    for (const auto& field : fields.items()) {
        try {
            field.value().dump();
        } catch (const Json::type_error&) {
            invalid("a recipe cannot be saved, since its \"{}\" has a name that is not UTF-8; rename it", field.key());
        }
    }
}

/// Rewrites a recipe of an earlier version so that it means the same in the current one.
void migrate(Json& recipe) {
    if (recipe["format_version"] < 2 && recipe.value("recovery", Json()).is_null()) recipe["recovery"] = "none";
    // Until version 3, 4-bit weights had zero points for CUDA too.
    const Json target = recipe.value("target", Json());
    if (recipe["format_version"] < 3 && target.is_string() &&
        lowerCase(target.get<std::string>()) == "onnxruntime-cuda" && !recipe.contains("formats"))
        recipe["formats"] = Json::array({"w4:asymmetric"});
}

bool namesFile(const Path& source) { return !source.empty() && !isRandomSource(source); }

}  // namespace

std::string recipeText(const Recipe& recipe, const Path& folder) {
    Recipe stored = recipe;
    for (const auto& [key, path] : stored.paths()) {
        if (isObjectReference(*path)) path->clear();  // the object ends with its program
        if (namesFile(*path) && !folder.empty()) *path = std::filesystem::proximate(*path, folder);
    }
    const Recipe usual;
    Json json{{"format_version", kFormatVersion}};
    for (const RecipeField& field : recipeFields())
        if (Json value = field.get(stored); field.isAlwaysWritten || value != field.get(usual))
            json[field.key] = std::move(value);
    if (!folder.empty()) requireUtf8(json);
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Recipe parseRecipe(std::string_view json, const Path& folder) {
    Json root = parseStrictly(json);
    Fields fields(root);
    require(root.contains("format_version"), "this is not a recipe: it has no \"format_version\"");
    fields.with("format_version", [](const Json& value) {
        require(value.is_number() && value >= 1, "it must be a number from 1");
        if (value > kFormatVersion)
            unsupported("version {} is from a newer Quantlens; this one reads up to {}", value.dump(), kFormatVersion);
    });
    migrate(root);
    Recipe recipe;
    for (const RecipeField& field : recipeFields())
        fields.with(field.key, [&](const Json& value) { field.set(recipe, value); });
    fields.with("attempts", [](const Json&) {});  // loadHistory() reads them
    fields.refuseOthers();
    for (const auto& [key, path] : recipe.paths())
        if (namesFile(*path)) *path = (folder / *path).lexically_normal();
    return recipe;
}

Recipe loadRecipe(const Path& path) {
    return concerning(path, [&] {
        return parseRecipe(readFile(path, kLargestRecipe), std::filesystem::absolute(path).parent_path());
    });
}

Recipe recipeAt(const Path& path) {
    return extensionOf(path) == ".json" ? loadRecipe(path) : Recipe{.data = {.model = path}};
}

void refuseOverwritingFilesOf(Recipe recipe, const Path& output) {
    for (const auto& [key, input] : recipe.paths()) refuseOverwriting(output, fileOf(*input));
}

void saveRecipe(const Recipe& recipe, const Path& path) {
    refuseOverwritingFilesOf(recipe, path);
    writeFile(path, recipeText(recipe, std::filesystem::absolute(path).parent_path()));
}

}  // namespace ql
