#include "core/quant/scheme/recipe.h"

#include "core/support/choices.h"

namespace ql {

Target parseTarget(std::string_view name) { return parseChoice<Target>(name, kTargetNames, "target"); }
Method parseMethod(std::string_view name) { return parseChoice<Method>(name, kMethodNames, "calibration method"); }

Recovery parseRecovery(std::string_view name) {
    return parseChoice<Recovery>(name, kRecoveryNames, "level of recovery");
}

WeightBits parseWeightBits(std::string_view name) {
    return parseChoice<WeightBits>(name, kWeightBitsNames, "number of bits");
}

Rule Rule::parse(std::string_view setting) {
    const size_t equals = setting.rfind('=');
    require(equals != std::string_view::npos && equals > 0, "'", setting,
            "' is not of the form GLOB=PRECISION or op:OPERATOR=PRECISION");
    const size_t start = setting.starts_with("op:") ? 3 : 0;
    return {start > 0 ? By::Operator : By::Name, std::string(setting.substr(start, equals - start)),
            parsePrecision(setting.substr(equals + 1))};
}

bool Recipe::mentions(Precision precision) const {
    return base == precision || std::ranges::count(rules, precision, &Rule::precision) > 0;
}

bool Recipe::mentions(bool (*test)(Precision)) const {
    return test(base) || std::ranges::any_of(rules, test, &Rule::precision);
}

Recipe Recipe::withFilesOf(const Recipe& other) const {
    Recipe recipe = *this;
    std::tie(recipe.model, recipe.samples, recipe.labels, recipe.labelColumn, recipe.preprocessing) =
        std::tie(other.model, other.samples, other.labels, other.labelColumn, other.preprocessing);
    return recipe;
}

bool Recipe::quantizesAnything() const {
    return base != Precision::Fp32 ||
           std::ranges::any_of(rules, [](const Rule& rule) { return rule.precision != Precision::Fp32; });
}

}  // namespace ql
