#include <nlohmann/json.hpp>
#include <set>

#include "core/quant/scheme/recipe.h"
#include "core/samples/samples.h"
#include "core/support/choices.h"

namespace ql {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 2;

/// Reads an object's fields, and refuses those that nobody asked for: a misspelt one would silently change the result.
class Fields {
public:
    explicit Fields(const Json& object) : object_(object) {
        require(object.is_object(), "expected an object in braces, but found ", object.type_name());
    }

    /// Calls `use` with the field's value, if there is one.
    template <class Use>
    void with(const std::string& key, const Use& use) {
        known_.push_back(key);
        if (!object_.contains(key) || object_[key].is_null()) return;
        concerning(text("\"", key, "\""), [&] {
            try {
                use(object_[key]);
            } catch (const Json::type_error&) {
                invalid("a value of type ", object_[key].type_name(), " does not fit here");
            }
        });
    }

    void refuseOthers() const {
        for (const auto& [key, value] : object_.items())
            require(std::ranges::count(known_, key) > 0, "\"", key,
                    "\" is not a known field; these are: ", joinText(known_));
    }

private:
    const Json& object_;
    std::vector<std::string> known_;
};

Rule readRule(const Json& object) {
    Fields fields(object);
    std::vector<Rule> found;
    for (size_t i = 0; i < kRuleKeys.size(); ++i)
        fields.with(std::string(kRuleKeys[i]),
                    [&](const Json& value) { found.push_back({static_cast<Rule::By>(i), value.get<std::string>()}); });
    std::optional<Precision> precision;
    fields.with("precision", [&](const Json& value) { precision = parsePrecision(value.get<std::string>()); });
    fields.refuseOthers();
    if (found.size() != 1 || !precision)
        invalid("a rule needs \"precision\" and exactly one of: ", joinText({kRuleKeys.begin(), kRuleKeys.end()}));
    found[0].precision = *precision;
    return found[0];
}

Range readRange(const Json& pair) {
    require(pair.is_array() && pair.size() == 2 && pair[0].is_number() && pair[1].is_number() && pair[0] < pair[1],
            "a range is [low, high], with low below high");
    return {pair[0].get<double>(), pair[1].get<double>()};
}

Json jsonOf(const Preprocessing& steps) {
    return {{"width", steps.width},
            {"height", steps.height},
            {"fit", nameIn(kFitNames, steps.fit)},
            {"crop_share", steps.cropShare},
            {"pad", steps.pad},
            {"filter", nameIn(kFilterNames, steps.filter)},
            {"channels", nameIn(kChannelsNames, steps.channels)},
            {"layout", nameIn(kOrderNames, steps.order)},
            {"scale", steps.scale},
            {"mean", steps.mean},
            {"std", steps.deviation}};
}

Preprocessing readPreprocessing(const Json& object) {
    Fields fields(object);
    Preprocessing steps;
    const auto number = [&]<class T>(const char* key, T& field) {
        fields.with(key, [&](const Json& value) {
            require(value.is_number() && std::abs(value.get<double>()) < 1e9, "expected a number");
            field = value.get<T>();
            require(static_cast<double>(field) == value.get<double>(), "expected a whole number");
        });
    };
    const auto choice = [&]<class T>(const char* key, const auto& names, T& field) {
        fields.with(key, [&](const Json& value) { field = parseChoice<T>(value.get<std::string>(), names, key); });
    };
    const auto numbers = [&](const char* key, std::vector<double>& field) {
        fields.with(key, [&](const Json& value) {
            field = value.is_array() ? value.get<std::vector<double>>() : std::vector{value.get<double>()};
        });
    };
    fields.with("preset", [&](const Json& value) { steps = presetNamed(value.get<std::string>()); });
    number("width", steps.width);
    number("height", steps.height);
    choice("fit", kFitNames, steps.fit);
    number("crop_share", steps.cropShare);
    number("pad", steps.pad);
    choice("filter", kFilterNames, steps.filter);
    choice("channels", kChannelsNames, steps.channels);
    choice("layout", kOrderNames, steps.order);
    number("scale", steps.scale);
    numbers("mean", steps.mean);
    numbers("std", steps.deviation);
    fields.refuseOthers();
    steps.check();
    return steps;
}

Json parseStrictly(std::string_view json) {
    constexpr int kDeepest = 16;
    std::vector<std::set<std::string>> keys;
    const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
        require(depth < kDeepest, "this is nested too deeply to be a recipe");
        if (event == Json::parse_event_t::object_start) keys.emplace_back();
        if (event == Json::parse_event_t::object_end) keys.pop_back();
        if (event == Json::parse_event_t::key)
            require(keys.back().insert(parsed.get<std::string>()).second, parsed.dump(), " is given twice");
        return true;
    };
    require(!json.empty(), "the file is empty");
    require(!json.starts_with("\xFF\xFE") && !json.starts_with("\xFE\xFF"), "the file is in UTF-16; save it as UTF-8");
    try {
        return Json::parse(json, check, true, true);
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        invalid("this is not valid JSON: ", message.substr(message.find("] ") + 2));
    }
}

bool isFile(const std::string& source) { return !source.empty() && !namesNoise(source); }

}  // namespace

std::string recipeText(const Recipe& recipe, const Path& folder) {
    Json json{{"format_version", kFormatVersion}};
    for (const auto& [key, source] : {std::pair("model", recipe.model),
                                      {"samples", recipe.samples},
                                      {"labels", recipe.labels},
                                      {"tokenizer", recipe.text.tokenizer}}) {
        if (source.empty()) continue;
        json[key] =
            isFile(source) && !folder.empty() ? std::filesystem::proximate(source, folder).generic_string() : source;
    }
    if (!recipe.labelColumn.empty()) json["label_column"] = recipe.labelColumn;
    if (recipe.preprocessing) json["preprocessing"] = jsonOf(*recipe.preprocessing);
    if (recipe.text.window > 0) json["window"] = recipe.text.window;
    json["precision"] = nameOf(recipe.base);
    json["target"] = nameOf(recipe.target);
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
        json["rules"].push_back({{nameIn(kRuleKeys, rule.by), rule.pattern}, {"precision", nameOf(rule.precision)}});
    json["ranges"] = Json::object();
    for (const auto& [tensor, range] : recipe.ranges) json["ranges"][tensor] = {range.low, range.high};
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Recipe parseRecipe(std::string_view json, const Path& folder) {
    const Json root = parseStrictly(json);
    Fields fields(root);
    require(root.contains("format_version"), "this is not a recipe: it has no \"format_version\"");
    fields.with("format_version", [](const Json& value) {
        require(value.is_number() && value >= 1, "it must be a number from 1");
        if (value > kFormatVersion)
            unsupported("version ", value.dump(), " is from a newer Quantlens; this one reads up to ", kFormatVersion);
    });
    Recipe recipe{.recovery = root["format_version"] < 2 ? Recovery::None : Recovery::Auto};
    fields.with("recovery", [&](const Json& value) { recipe.recovery = parseRecovery(value.get<std::string>()); });
    const auto readPath = [&](const Json& value) {
        const auto source = value.get<std::string>();
        return isFile(source) ? (folder / source).lexically_normal().string() : source;
    };
    fields.with("model", [&](const Json& value) { recipe.model = readPath(value); });
    fields.with("samples", [&](const Json& value) { recipe.samples = readPath(value); });
    fields.with("labels", [&](const Json& value) { recipe.labels = readPath(value); });
    fields.with("tokenizer", [&](const Json& value) { recipe.text.tokenizer = readPath(value); });
    fields.with("window", [&](const Json& value) {
        require(value.is_number_unsigned() && value > 0 && value <= INT32_MAX, "it must be a whole number of tokens");
        recipe.text.window = value.get<int64_t>();
    });
    fields.with("block", [&](const Json& value) { recipe.block = parseBlock(value.dump()); });
    fields.with("w4_input", [&](const Json& value) {
        recipe.blockInput = parseChoice<BlockInput>(value.get<std::string>(), kBlockInputNames, "type");
    });
    fields.with("label_column", [&](const Json& value) {
        recipe.labelColumn = value.is_number_unsigned() ? value.dump() : value.get<std::string>();
    });
    fields.with("preprocessing", [&](const Json& value) { recipe.preprocessing = readPreprocessing(value); });
    fields.with("rounding", [&](const Json& value) {
        recipe.rounding = parseChoice<WeightRounding>(value.get<std::string>(), kRoundingNames, "rounding");
    });
    fields.with("strip_prefix", [&](const Json& value) { recipe.stripPrefix = value.get<std::string>(); });
    fields.with("outputs", [&](const Json& value) { recipe.outputs = value.get<std::string>(); });
    fields.with("precision", [&](const Json& value) { recipe.base = parsePrecision(value.get<std::string>()); });
    fields.with("target", [&](const Json& value) { recipe.target = parseTarget(value.get<std::string>()); });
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
            recipe.rules.push_back(concerning(text("rule ", recipe.rules.size() + 1), [&] { return readRule(rule); }));
    });
    fields.with("ranges", [&](const Json& ranges) {
        require(ranges.is_object(), "expected an object in braces");
        for (const auto& entry : ranges.items())
            recipe.ranges[entry.key()] = concerning(entry.key(), [&] { return readRange(entry.value()); });
    });
    fields.refuseOthers();
    return recipe;
}

Recipe loadRecipe(const Path& path) {
    return concerning(path.string(),
                      [&] { return parseRecipe(readFile(path), std::filesystem::absolute(path).parent_path()); });
}

Recipe recipeAt(const Path& path) {
    return extensionOf(path) == ".json" ? loadRecipe(path) : Recipe{.model = path.string()};
}

void saveRecipe(const Recipe& recipe, const Path& path) {
    for (const std::string& input : {recipe.model, recipe.samples, recipe.labels, recipe.text.tokenizer})
        refuseOverwriting(path, input);
    writeFile(path, recipeText(recipe, std::filesystem::absolute(path).parent_path()));
}

}  // namespace ql
