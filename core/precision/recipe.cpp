#include "core/precision/recipe.h"

namespace ql {
namespace {

template <class Choice, size_t Count>
Choice parseChoice(std::string_view name, const std::array<std::string_view, Count>& names, std::string_view what) {
    const auto isSameLetter = [](char given, char known) {
        return given == known || (given >= 'A' && given <= 'Z' && given - 'A' + 'a' == known);
    };
    const auto found = std::ranges::find_if(
        names, [&](std::string_view known) { return std::ranges::equal(name, known, isSameLetter); });
    require(found != names.end(), "'", name, "' is not a ", what, "; choose ", joinText({names.begin(), names.end()}));
    return static_cast<Choice>(found - names.begin());
}

}  // namespace

Precision parsePrecision(std::string_view name) { return parseChoice<Precision>(name, kPrecisionNames, "precision"); }
Target parseTarget(std::string_view name) { return parseChoice<Target>(name, kTargetNames, "target"); }
Method parseMethod(std::string_view name) { return parseChoice<Method>(name, kMethodNames, "calibration method"); }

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

bool Recipe::lowersAnything() const {
    return base != Precision::Fp32 ||
           std::ranges::any_of(rules, [](const Rule& rule) { return rule.precision != Precision::Fp32; });
}

}  // namespace ql
