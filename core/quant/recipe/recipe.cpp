#include "core/quant/recipe/recipe.h"

#include "core/quant/targets/target.h"
#include "core/samples/folders.h"
#include "core/support/choices.h"

namespace ql {
namespace {

/// Returns the choices that another model can follow: all but those for single nodes, tensors and outputs.
Recipe followerOf(const Recipe& recipe) {
    Recipe follower = recipe.withFilesOf({});
    std::erase_if(follower.rules, [](const Rule& rule) { return rule.by == Rule::By::Node; });
    follower.ranges.clear();
    follower.smoothedRanges.clear();
    follower.outputs = "*";
    follower.otherPart.clear();
    return follower;
}

}  // namespace

void Recipe::setBase(const Format& format) {
    base = format.precision;
    if (format.hasOptions()) formats[base] = format;
}

Format Recipe::resolve(const Format& format) const {
    const Precision precision = format.precision;
    if (!hasIntegerWeights(precision)) return precision;
    const TargetRules& runtime = targetRules();
    Format chosen = formats.contains(precision) ? format.over(formats.at(precision)) : format;
    require(!runtime.needsSymmetric || chosen.symmetry != Symmetry::Asymmetric, "{} takes no zero points, which {} has",
            runtime.title, chosen.text());
    require(runtime.blocks.takesBytes || precision != Precision::W8 || chosen.block == 0,
            "{} takes no 8-bit weights in blocks", runtime.title);

    Format settings(precision);
    if (isWeightOnly(precision)) settings.block = block;
    if (hasChoiceOfBits(precision) && weightBits != WeightBits::Auto)
        settings.bits = weightBits == WeightBits::Seven ? 7 : 8;
    if (runtime.needsSymmetric || (symmetric && !isWeightOnly(precision))) settings.symmetry = Symmetry::Symmetric;
    chosen = chosen.over(settings);
    for (const Format& usual : runtime.usualFormats)
        if (usual.precision == precision) chosen = chosen.over(usual);

    Format last(precision);
    last.symmetry = precision == Precision::W8 ? Symmetry::Symmetric : Symmetry::Asymmetric;
    if (isWeightOnly(precision)) last.block = runtime.blocks.sizes.front();
    chosen = chosen.over(last);
    require(chosen.block == 0 || std::ranges::count(runtime.blocks.sizes, chosen.block) > 0,
            "{} takes no blocks of {}, only of {}", runtime.title, chosen.block, runtime.blocks.sizes);
    return chosen;
}

void Recipe::checkFormats() const {
    resolve(base);
    for (const Rule& rule : rules) resolve(rule.format);
}

bool Recipe::isSymmetric() const {
    const auto own = formats.find(quantizesActivations(base) ? base : Precision::Int8);
    if (own != formats.end() && own->second.symmetry != Symmetry::Usual)
        return own->second.symmetry == Symmetry::Symmetric;
    return symmetric || targetRules().needsSymmetric;
}

Rule Rule::parse(std::string_view setting) {
    const size_t equals = setting.rfind('=');
    require(equals != std::string_view::npos && equals > 0,
            "'{}' is not of the form GLOB=PRECISION or op:OPERATOR=PRECISION", setting);
    const size_t start = setting.starts_with("op:") ? 3 : 0;
    return {start > 0 ? By::Operator : By::Name, std::string(setting.substr(start, equals - start)),
            Format::parse(setting.substr(equals + 1))};
}

bool Recipe::mentions(Precision precision) const {
    return base == precision ||
           std::ranges::any_of(rules, [&](const Rule& rule) { return rule.format.precision == precision; });
}

bool Recipe::mentions(bool (*test)(Precision)) const {
    return test(base) || std::ranges::any_of(rules, [&](const Rule& rule) { return test(rule.format.precision); });
}

Recipe Recipe::withFilesOf(const Recipe& other) const {
    Recipe recipe = *this;
    recipe.task = other.task;
    recipe.data = other.data;
    return recipe;
}

Recipe Recipe::forPart(Part part) const {
    Recipe own = withFilesOf({});
    own.otherPart.clear();
    Recipe other = otherPart.empty() ? followerOf(*this) : otherPart.front();
    if (part != data.part) std::swap(own, other);
    own = own.withFilesOf(*this);
    own.data.part = part;
    own.otherPart = {other};
    return own;
}

Recipe Recipe::withPartsJoined() const {
    Recipe joined = *this;
    if (!otherPart.empty() && otherPart.front() == followerOf(*this)) joined.otherPart.clear();
    return joined;
}

SampleOptions Recipe::optionsFor(const Path& source) const {
    return {.source = source, .preparation = static_cast<const Preparation&>(task)};
}

SampleOptions Recipe::sampleOptions() const {
    SampleOptions options = optionsFor(data.samples);
    options.labels = data.labels;
    options.labelColumn = data.labelColumn;
    options.maxSamples = data.maxSamples;
    options.mayLackLabels = !data.testSamples.empty();
    options.moreSamples = data.moreSamples;
    return options;
}

SampleOptions Recipe::testOptions() const {
    SampleOptions options = optionsFor(data.testSamples);
    options.labels = data.testLabels;
    options.labelColumn = data.labelColumn;
    options.mayLackLabels = !data.labels.empty() || !holdsTable(data.testSamples);
    return options;
}

void Recipe::setSamples(const SampleOptions& options) {
    data.samples = options.source;
    data.moreSamples = options.moreSamples;
    data.labels = options.labels;
    data.labelColumn = options.labelColumn;
    data.maxSamples = options.maxSamples;
    static_cast<Preparation&>(task) = options.preparation;
}

bool Recipe::needsRanges() const {
    return mentions([](Precision precision) { return configOf(precision).activations.type != DType::Float32; });
}

bool Recipe::quantizesAnything() const {
    return base != Precision::Fp32 ||
           std::ranges::any_of(rules, [](const Rule& rule) { return rule.format.precision != Precision::Fp32; });
}

}  // namespace ql
