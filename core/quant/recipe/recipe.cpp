#include "core/quant/recipe/recipe.h"

#include "core/quant/targets/target.h"
#include "core/samples/folders.h"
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

int64_t parseBlock(std::string_view digits) {
    constexpr std::array<std::string_view, 5> kBlocks{"16", "32", "64", "128", "256"};
    return int64_t{16} << parseChoice<int>(digits, kBlocks, "block size");
}

int64_t Recipe::blockSize() const {
    const std::vector<int64_t>& blocks = targetRules().blocks;
    require(block == 0 || std::ranges::count(blocks, block) > 0, "{} takes no blocks of {}, only of {}",
            targetRules().title, block, blocks);
    return block > 0 ? block : blocks.front();
}

bool Recipe::isSymmetric() const { return symmetric || targetRules().needsSymmetric; }

Rule Rule::parse(std::string_view setting) {
    const size_t equals = setting.rfind('=');
    require(equals != std::string_view::npos && equals > 0,
            "'{}' is not of the form GLOB=PRECISION or op:OPERATOR=PRECISION", setting);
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
    recipe.setSamples(other.sampleOptions());
    std::tie(recipe.model, recipe.testSamples, recipe.testLabels, recipe.measure) =
        std::tie(other.model, other.testSamples, other.testLabels, other.measure);
    return recipe;
}

SampleOptions Recipe::optionsFor(const std::string& source) const {
    return {.source = source, .preprocessing = preprocessing, .text = text, .sound = sound};
}

SampleOptions Recipe::sampleOptions() const {
    SampleOptions options = optionsFor(samples);
    std::tie(options.labels, options.labelColumn, options.maxSamples) = std::tie(labels, labelColumn, maxSamples);
    options.mayLackLabels = !testSamples.empty();
    options.moreSamples = moreSamples;
    return options;
}

SampleOptions Recipe::testOptions() const {
    SampleOptions options = optionsFor(testSamples);
    std::tie(options.labels, options.labelColumn) = std::tie(testLabels, labelColumn);
    options.mayLackLabels = !labels.empty() || !holdsTable(testSamples);
    return options;
}

void Recipe::setSamples(const SampleOptions& options) {
    std::tie(samples, labels, labelColumn, preprocessing, text, sound, maxSamples) =
        std::tie(options.source, options.labels, options.labelColumn, options.preprocessing, options.text,
                 options.sound, options.maxSamples);
    moreSamples = options.moreSamples;
}

std::vector<std::pair<std::string, std::string*>> Recipe::paths() {
    return {{"model", &model},
            {"samples", &samples},
            {"more_samples", &moreSamples},
            {"labels", &labels},
            {"test_samples", &testSamples},
            {"test_labels", &testLabels},
            {"tokenizer", &text.tokenizer}};
}

bool Recipe::needsRanges() const {
    return mentions([](Precision precision) { return configOf(precision).activations.type != DType::Float32; });
}

bool Recipe::quantizesAnything() const {
    return base != Precision::Fp32 ||
           std::ranges::any_of(rules, [](const Rule& rule) { return rule.precision != Precision::Fp32; });
}

}  // namespace ql
