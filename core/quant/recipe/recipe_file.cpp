#include <nlohmann/json.hpp>

#include "core/quant/recipe/recipe_samples.h"
#include "core/support/json_limits.h"

namespace ql {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 3;
constexpr uint64_t kLargestRecipe = 256'000'000;

Rule readRule(const Json& object) {
    Fields fields(object);
    std::vector<Rule> found;
    for (size_t i = 0; i < kRuleKeys.size(); ++i)
        fields.with(std::string(kRuleKeys[i]),
                    [&](const Json& value) { found.push_back({static_cast<Rule::By>(i), value.get<std::string>()}); });
    std::optional<Format> precision;
    fields.with("precision", [&](const Json& value) { precision = Format::parse(value.get<std::string>()); });
    fields.refuseOthers();
    if (found.size() != 1 || !precision)
        invalid("a rule needs \"precision\" and exactly one of: {}", joinText({kRuleKeys.begin(), kRuleKeys.end()}));
    found[0].format = *precision;
    return found[0];
}

Range readRange(const Json& pair) {
    require(pair.is_array() && pair.size() == 2 && pair[0].is_number() && pair[1].is_number() && pair[0] < pair[1],
            "a range is [low, high], with low below high");
    return {pair[0].get<double>(), pair[1].get<double>()};
}

std::map<std::string, Range> readRanges(const Json& object) {
    require(object.is_object(), "expected an object in braces");
    std::map<std::string, Range> ranges;
    for (const auto& entry : object.items())
        ranges[entry.key()] = concerning(entry.key(), [&] { return readRange(entry.value()); });
    return ranges;
}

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

/// JSON cannot hold other bytes than UTF-8. A saved recipe with such a name replaced would not find its file or node.
void requireUtf8(const Json& fields) {
    for (const auto& field : fields.items()) {
        try {
            field.value().dump();
        } catch (const Json::type_error&) {
            invalid("a recipe cannot be saved, since its \"{}\" has a name that is not UTF-8; rename it", field.key());
        }
    }
}

}  // namespace

std::string recipeText(const Recipe& recipe, const Path& folder) {
    Json json{{"format_version", kFormatVersion}};
    writeSampleFields(recipe, folder, json);
    json["precision"] = nameOf(recipe.base);
    for (const auto& [precision, format] : recipe.formats) json["formats"].push_back(format.text());
    json["target"] = nameOf(recipe.target);
    if (!recipe.dims.empty()) json["dims"] = recipe.dims;
    json["recovery"] = nameOf(recipe.recovery);
    if (recipe.block > 0) json["block"] = recipe.block;
    if (recipe.blockInput != BlockInput::Auto) json["w4_input"] = nameIn(kBlockInputNames, recipe.blockInput);
    json["method"] = nameOf(recipe.calibration.method);
    json["percentile"] = recipe.calibration.percentile;
    json["per_channel"] = recipe.perChannel;
    json["symmetric"] = recipe.symmetric;
    json["weight_bits"] = nameIn(kWeightBitsNames, recipe.weightBits);
    if (recipe.rounding != WeightRounding::Balanced) json["rounding"] = nameIn(kRoundingNames, recipe.rounding);
    if (!recipe.stripPrefix.empty()) json["strip_prefix"] = recipe.stripPrefix;
    if (recipe.outputs != "*") json["outputs"] = recipe.outputs;
    json["rules"] = Json::array();
    for (const Rule& rule : recipe.rules)
        json["rules"].push_back({{nameIn(kRuleKeys, rule.by), rule.pattern}, {"precision", rule.format.text()}});
    json["ranges"] = Json::object();
    for (const auto& [tensor, range] : recipe.ranges) json["ranges"][tensor] = {range.low, range.high};
    for (const auto& [tensor, range] : recipe.smoothedRanges) json["smoothed_ranges"][tensor] = {range.low, range.high};
    if (!folder.empty()) requireUtf8(json);
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Recipe parseRecipe(std::string_view json, const Path& folder) {
    const Json root = parseStrictly(json);
    Fields fields(root);
    require(root.contains("format_version"), "this is not a recipe: it has no \"format_version\"");
    fields.with("format_version", [](const Json& value) {
        require(value.is_number() && value >= 1, "it must be a number from 1");
        if (value > kFormatVersion)
            unsupported("version {} is from a newer Quantlens; this one reads up to {}", value.dump(), kFormatVersion);
    });
    Recipe recipe{.recovery = root["format_version"] < 2 ? Recovery::None : Recovery::Auto};
    fields.with("recovery", [&](const Json& value) { recipe.recovery = parseRecovery(value.get<std::string>()); });
    readSampleFields(fields, folder, recipe);
    fields.with("block", [&](const Json& value) { recipe.block = parseBlock(value.dump()); });
    fields.with("w4_input", [&](const Json& value) {
        recipe.blockInput = parseChoice<BlockInput>(value.get<std::string>(), kBlockInputNames, "type");
    });
    fields.with("rounding", [&](const Json& value) {
        recipe.rounding = parseChoice<WeightRounding>(value.get<std::string>(), kRoundingNames, "rounding");
    });
    fields.with("strip_prefix", [&](const Json& value) { recipe.stripPrefix = value.get<std::string>(); });
    fields.with("outputs", [&](const Json& value) { recipe.outputs = value.get<std::string>(); });
    fields.with("formats", [&](const Json& list) {
        for (const Json& each : list) {
            const Format format = Format::parse(each.get<std::string>());
            recipe.formats[format.precision] = format;
        }
    });
    fields.with("precision", [&](const Json& value) { recipe.setBase(Format::parse(value.get<std::string>())); });
    fields.with("target", [&](const Json& value) { recipe.target = parseTarget(value.get<std::string>()); });
    fields.with("dims", [&](const Json& dims) {
        require(dims.is_object(), "expected an object in braces");
        for (const auto& entry : dims.items()) {
            require(entry.value().is_number_unsigned() && entry.value() <= INT32_MAX, "{} must be a whole number",
                    entry.key());
            recipe.dims[entry.key()] = entry.value().get<int64_t>();
        }
    });
    fields.with("method",
                [&](const Json& value) { recipe.calibration.method = parseMethod(value.get<std::string>()); });
    fields.with("percentile", [&](const Json& value) {
        require(value.is_number() && value > 50 && value <= 100, "it must be a number above 50, and at most 100");
        recipe.calibration.percentile = value.get<double>();
    });
    fields.with("per_channel", [&](const Json& value) { recipe.perChannel = value.get<bool>(); });
    fields.with("symmetric", [&](const Json& value) { recipe.symmetric = value.get<bool>(); });
    fields.with("weight_bits", [&](const Json& value) {
        recipe.weightBits = parseWeightBits(value.is_string() ? value.get<std::string>() : value.dump());
    });
    fields.with("rules", [&](const Json& rules) {
        require(rules.is_array(), "expected a list in brackets");
        for (const Json& rule : rules)
            recipe.rules.push_back(
                concerning(formatted("rule {}", recipe.rules.size() + 1), [&] { return readRule(rule); }));
    });
    fields.with("ranges", [&](const Json& ranges) { recipe.ranges = readRanges(ranges); });
    fields.with("smoothed_ranges", [&](const Json& ranges) { recipe.smoothedRanges = readRanges(ranges); });
    fields.with("attempts", [](const Json&) {});  // loadHistory() reads them
    fields.refuseOthers();
    return recipe;
}

Recipe loadRecipe(const Path& path) {
    return concerning(path, [&] {
        return parseRecipe(readFile(path, kLargestRecipe), std::filesystem::absolute(path).parent_path());
    });
}

Recipe recipeAt(const Path& path) {
    return extensionOf(path) == ".json" ? loadRecipe(path) : Recipe{.model = path.string()};
}

void refuseOverwritingFilesOf(Recipe recipe, const Path& output) {
    for (const auto& [key, input] : recipe.paths()) refuseOverwriting(output, *input);
}

void saveRecipe(const Recipe& recipe, const Path& path) {
    refuseOverwritingFilesOf(recipe, path);
    writeFile(path, recipeText(recipe, std::filesystem::absolute(path).parent_path()));
}

}  // namespace ql
