#include "core/quant/formats/format.h"
#include <ranges>

namespace ql {
namespace {

constexpr std::array<std::string_view, 3> kSymmetryNames{"", "symmetric", "asymmetric"};

void setBits(Format& format, std::string_view digits) {
    if (isWeightOnly(format.precision)) {
        require(digits == "4" || digits == "8", "weights in blocks have 4 or 8 bits, not '{}'", digits);
        format.precision = digits == "4" ? Precision::W4 : Precision::W8;
        return;
    }
    require(hasChoiceOfBits(format.precision), "{} has no choice of bits", nameOf(format.precision));
    require(digits == "7" || digits == "8", "the weights of {} have 7 or 8 bits, not '{}'", nameOf(format.precision),
            digits);
    format.bits = digits == "7" ? 7 : 8;
}

void setOption(Format& format, std::string_view option) {
    constexpr std::string_view kBits = "bits";
    constexpr std::string_view kBlock = "block";
    if (option.starts_with(kBits)) return setBits(format, option.substr(kBits.size()));
    if (option.starts_with(kBlock)) {
        require(isWeightOnly(format.precision), "{} has no blocks; w4 and w8 do", nameOf(format.precision));
        format.block = parseBlock(option.substr(kBlock.size()));
        return;
    }
    require(option == kSymmetryNames[1] || option == kSymmetryNames[2],
            "'{}' is not an option of a format; these are: bitsN, blockN, symmetric, asymmetric", option);
    require(hasIntegerWeights(format.precision), "{} has no integers, and so no symmetry", nameOf(format.precision));
    format.symmetry = parseChoice<Symmetry>(option, kSymmetryNames, "symmetry");
}

Format namedFormat(const std::string& name) {
    std::vector<std::string> names(kPrecisionNames.begin(), kPrecisionNames.end());
    if (std::ranges::count(names, name) > 0) return parsePrecision(name);
    for (const FormatPreset& preset : formatPresets()) {
        if (preset.name == name) return Format::parse(preset.format);
        names.emplace_back(preset.name);
    }
    invalid("'{}' is not a precision; choose {}", name, joinText(names));
}

}  // namespace

const std::vector<FormatPreset>& formatPresets() {
    static const std::vector<FormatPreset> kPresets{{"w4-sym", "w4:block32:symmetric"}};
    return kPresets;
}

int64_t parseBlock(std::string_view digits) {
    const int64_t size = numberIn<int64_t>(digits).value_or(0);
    require(std::ranges::count(kBlockSizes, size) > 0, "'{}' is not a block size; choose 16, 32, 64, 128, 256", digits);
    return size;
}

Format Format::parse(std::string_view words) {
    const std::string lower = lowerCase(words);
    Format format = namedFormat(lower.substr(0, lower.find(':')));
    for (const auto option : std::views::split(lower, ':') | std::views::drop(1))
        setOption(format, {option.begin(), option.end()});
    return format;
}

std::string Format::text() const {
    std::string words(nameOf(precision));
    if (bits > 0) words += formatted(":bits{}", bits);
    if (block > 0) words += formatted(":block{}", block);
    if (symmetry != Symmetry::Usual) words += formatted(":{}", nameIn(kSymmetryNames, symmetry));
    const auto preset = std::ranges::find(formatPresets(), words, &FormatPreset::format);
    return preset != formatPresets().end() ? std::string(preset->name) : words;
}

std::string Format::title() const {
    std::string words(presetOf(precision).title);
    if (bits > 0) words += formatted(", {}-bit weights", bits);
    if (block > 0) words += formatted(", blocks of {}", block);
    if (symmetry != Symmetry::Usual) words += formatted(", {}", nameIn(kSymmetryNames, symmetry));
    return words;
}

Format Format::over(const Format& defaults) const {
    Format format = *this;
    if (bits == 0) format.bits = defaults.bits;
    if (block == 0) format.block = defaults.block;
    if (symmetry == Symmetry::Usual) format.symmetry = defaults.symmetry;
    return format;
}

}  // namespace ql
