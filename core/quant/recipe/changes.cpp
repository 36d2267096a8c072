#include "core/quant/recipe/changes.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

using Kind = RecipeChange::Kind;
using Entries = std::map<std::pair<Kind, std::string>, std::string>;

Entries entriesOf(const Recipe& recipe, const Naming& naming) {
    const auto named = [&](const std::string& label) { return naming ? naming(label) : label; };
    Recipe settings = recipe.withFilesOf({});
    settings.rules.clear();
    settings.ranges.clear();
    settings.smoothedRanges.clear();
    Entries entries{{{Kind::Precision, "precision"}, std::string(presetOf(recipe.base).title)}};
    const auto fields = nlohmann::json::parse(recipeText(settings));
    for (const auto& [key, value] : fields.items())
        if (key != "precision")
            entries[{Kind::Setting, key}] = value.is_string() ? value.get<std::string>() : value.dump();
    for (const Rule& rule : recipe.rules)
        entries[{Kind::Rule, rule.by == Rule::By::Node
                                 ? named(rule.pattern)
                                 : formatted("{} {}", nameIn(kRuleKeys, rule.by), rule.pattern)}] = rule.format.title();
    for (const auto& [tensor, range] : recipe.ranges)
        entries[{Kind::Range, named(tensor)}] = formatted("{:.6g} to {:.6g}", range.low, range.high);
    for (const auto& [tensor, range] : recipe.smoothedRanges)
        entries[{Kind::Range, "smoothed " + named(tensor)}] = formatted("{:.6g} to {:.6g}", range.low, range.high);
    return entries;
}

std::string settingText(const std::string& key, const std::string& value) {
    if (value.empty()) return "the default " + key;
    if (key == "recovery") return value == "none" ? "no recovery" : value + " recovery";
    return key == "method" ? value + " ranges" : formatted("{} {}", key, value);
}

}  // namespace

std::vector<RecipeChange> changesBetween(const Recipe& before, const Recipe& after, const Naming& naming) {
    std::map<std::pair<Kind, std::string>, std::pair<std::string, std::string>> both;
    for (const auto& [key, value] : entriesOf(before, naming)) both[key].first = value;
    for (const auto& [key, value] : entriesOf(after, naming)) both[key].second = value;
    std::vector<RecipeChange> changes;
    for (const auto& [key, values] : both)
        if (values.first != values.second) changes.push_back({key.first, key.second, values.first, values.second});
    return changes;
}

std::string changeText(const std::vector<RecipeChange>& changes) {
    std::vector<std::string> parts;
    std::map<std::pair<Kind, std::string>, std::vector<std::string>> subjects;  // grouped by kind and new value
    for (const auto& [kind, subject, before, after] : changes) {
        if (kind == Kind::Precision) parts.push_back(after);
        if (kind == Kind::Setting) parts.push_back(settingText(subject, after));
        if (kind == Kind::Rule) subjects[{kind, after.empty() ? " reset" : " in " + after}].push_back(subject);
        if (kind == Kind::Range) subjects[{kind, after.empty() ? " reset" : " set"}].push_back("range of " + subject);
    }
    for (const auto& [outcome, names] : subjects)
        parts.push_back(
            (names.size() == 1 ? names[0] : countText(names.size(), outcome.first == Kind::Rule ? "layer" : "range")) +
            outcome.second);
    return joinText(parts);
}

}  // namespace ql
