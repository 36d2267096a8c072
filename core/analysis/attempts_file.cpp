#include "core/analysis/attempts_file.h"

#include "core/support/json_fields.h"

namespace ql {
namespace {

using Json = Fields::Json;

/// JSON has no infinity or NaN. A metric that gave NaN ranks as if it gave minus infinity.
Json figureJson(double figure) { return std::isfinite(figure) ? Json(figure) : Json(figure > 0 ? "inf" : "-inf"); }

double readFigure(const Json& value) {
    if (value == "inf") return HUGE_VAL;
    return value == "-inf" ? -HUGE_VAL : value.get<double>();
}

Json jsonOf(const Quality& quality) {
    Json json{{quality.isOfTokens ? "kl" : "output_sqnr", figureJson(quality.figure())}};
    if (quality.accuracy) json["accuracy"] = *quality.accuracy;
    if (const std::optional<Estimate>& custom = quality.custom)
        json["custom"] = {
            {"name", custom->name},
            {"reference", custom->reference},
            {"value", figureJson(custom->value)},
            {"interval", custom->interval ? Json::array({custom->interval->low, custom->interval->high}) : Json()}};
    return json;
}

Estimate readCustom(const Json& object) {
    Fields fields(object);
    Estimate custom{"custom"};
    fields.with("name", [&](const Json& value) {
        value.get_to(custom.name);
        require(custom.name == "custom" || custom.name == "map" || custom.name == "box_f1",
                "it must be custom, map or box_f1");
    });
    fields.with("reference", [&](const Json& value) { custom.reference = value.get<double>(); });
    fields.with("value", [&](const Json& value) { custom.value = readFigure(value); });
    fields.with("interval", [&](const Json& ends) {
        require(ends.is_array() && ends.size() == 2, "an interval is [low, high]");
        custom.interval = {ends[0].get<double>(), ends[1].get<double>()};
    });
    fields.refuseOthers();
    return custom;
}

Quality readQuality(const Json& object) {
    Fields fields(object);
    Quality quality{.isOfTokens = object.contains("kl")};
    require(quality.isOfTokens || object.contains("output_sqnr"), "expected \"output_sqnr\" or \"kl\"");
    fields.with(quality.isOfTokens ? "kl" : "output_sqnr", [&](const Json& value) {
        const double figure = readFigure(value);
        require(!quality.isOfTokens || figure >= 0, "it cannot be negative");
        quality.decibels = quality.isOfTokens ? -10 * std::log10(figure) : figure;
    });
    fields.with("accuracy", [&](const Json& value) { quality.accuracy = value.get<double>(); });
    fields.with("custom", [&](const Json& value) { quality.custom = readCustom(value); });
    fields.refuseOthers();
    return quality;
}

Json jsonOf(const UnseenChange& change) {
    if (!change.interval) return Json::object();
    return {{"decibels", change.decibels}, {"low", change.interval->low}, {"high", change.interval->high}};
}

UnseenChange readChange(const Json& object, bool isOfTokens) {
    UnseenChange change{.isOfTokens = isOfTokens};
    Fields fields(object);
    if (object.empty()) return change;
    Interval& interval = change.interval.emplace();
    fields.number("decibels", change.decibels);
    fields.number("low", interval.low);
    fields.number("high", interval.high);
    fields.refuseOthers();
    return change;
}

Timing readTiming(const Json& object) {
    Fields fields(object);
    Timing timing;
    fields.choice("runtime", kRuntimeNames, timing.runtime);
    fields.number("ms_per_feed", timing.milliseconds);
    fields.number("source_ms_per_feed", timing.sourceMilliseconds);
    fields.refuseOthers();
    return timing;
}

/// `earlierCount` is the number of attempts before this one in the file. Its parent must be one of them.
Attempt readAttempt(const Json& object, size_t earlierCount) {
    Fields fields(object);
    Attempt attempt;
    require(object.contains("recipe"), "it has no \"recipe\"");
    fields.with("name", [&](const Json& value) { attempt.name = value.get<std::string>(); });
    fields.with("from", [&](const Json& value) {
        require(value.is_number_unsigned() && value >= 1 && value <= earlierCount, "it must number an earlier attempt");
        attempt.parent = value.get<int>() - 1;
    });
    fields.with("basis", [&](const Json& value) { attempt.basis = value.get<std::string>(); });
    fields.with("quality", [&](const Json& value) { attempt.quality = readQuality(value); });
    fields.with("unseen", [&](const Json& value) { attempt.unseen = readQuality(value); });
    fields.with("unseen_change", [&](const Json& value) {
        attempt.unseenChange = readChange(value, attempt.unseen && attempt.unseen->isOfTokens);
    });
    fields.with("fit", [&](const Json& value) { attempt.isFit = value.get<bool>(); });
    fields.with("bytes", [&](const Json& value) {
        require(value.is_number_unsigned(), "it must be a whole number");
        attempt.bytes = value.get<uint64_t>();
    });
    fields.number("mac_share", attempt.share);
    fields.number("estimated_time", attempt.time);
    fields.with("measured", [&](const Json& value) { attempt.timing = readTiming(value); });
    fields.with("recipe", [&](const Json& value) { attempt.recipe = parseRecipe(value.dump()).withFilesOf({}); });
    fields.refuseOthers();
    return attempt;
}

Json jsonOf(const Attempt& attempt) {
    Json json = Json::object();
    if (!attempt.name.empty()) json["name"] = attempt.name;
    if (attempt.parent >= 0) json["from"] = attempt.parent + 1;
    json["basis"] = attempt.basis;
    if (attempt.quality) json["quality"] = jsonOf(*attempt.quality);
    if (attempt.unseen) json["unseen"] = jsonOf(*attempt.unseen);
    if (attempt.unseenChange) json["unseen_change"] = jsonOf(*attempt.unseenChange);
    if (!attempt.isFit) json["fit"] = false;
    json.update({{"bytes", attempt.bytes}, {"mac_share", attempt.share}, {"estimated_time", attempt.time}});
    if (attempt.timing)
        json["measured"] = {{"runtime", nameOf(attempt.timing->runtime)},
                            {"ms_per_feed", attempt.timing->milliseconds},
                            {"source_ms_per_feed", attempt.timing->sourceMilliseconds}};
    json["recipe"] = Json::parse(recipeText(attempt.recipe));
    return json;
}

}  // namespace

std::string attemptText(const Attempt& attempt) {
    return jsonOf(attempt).dump(-1, ' ', false, Json::error_handler_t::replace);
}

void saveRecipe(const Recipe& recipe, const History& history, const Path& path) {
    refuseOverwritingFilesOf(recipe, path);
    Json json = Json::parse(recipeText(recipe, std::filesystem::absolute(path).parent_path()));
    for (const Attempt& attempt : history.attempts) json["attempts"].push_back(jsonOf(attempt));
    writeFile(path, json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

History loadHistory(const Path& path) {
    return concerning(path, [&] {
        const Json root = Json::parse(readFile(path), nullptr, false, true);
        History history;
        Fields(root).with("attempts", [&](const Json& list) {
            require(list.is_array(), "expected a list in brackets");
            std::vector<Attempt>& all = history.attempts;
            for (const Json& entry : list)
                all.push_back(concerning(formatted("attempt {}", all.size() + 1),
                                         [&] { return readAttempt(entry, all.size()); }));
        });
        return history;
    });
}

}  // namespace ql
