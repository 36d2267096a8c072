#pragma once

#include "core/quant/formats/precision.h"

namespace ql {

/// Symmetric integers have no zero point. In a weight-only precision this is about the weights. In the other integer
/// precisions it is about the activations, since their weights are always symmetric.
enum class Symmetry : uint8_t { Usual, Symmetric, Asymmetric };

/// How one layer is quantized. A member that is 0 or Usual is left open: Recipe::resolve() fills it in from the
/// recipe's settings and its target.
struct Format {
    // NOLINTNEXTLINE(google-explicit-constructor,hicpp-explicit-conversions): a precision is a format with nothing else
    // set
    constexpr Format(Precision kind = Precision::Fp32) : precision(kind) {}

    /// Reads a precision or a preset, and any options after colons: `w4:block64:symmetric` or `int8:bits7`.
    static Format parse(std::string_view words);
    /// The text that parse() reads back. It is the name of a precision or a preset if there is one for this format.
    std::string text() const;
    /// The same for the window, such as `W4, blocks of 64, symmetric`.
    std::string title() const;

    bool hasOptions() const { return *this != Format(precision); }
    /// Returns this format with the members that it leaves open taken from `defaults`.
    Format over(const Format& defaults) const;

    auto operator<=>(const Format&) const = default;

    Precision precision;
    int bits = 0;       // 7 or 8, of INT8 weights; a weight-only precision names its own bits
    int64_t block = 0;  // how many weights of an output channel share a scale, in a weight-only precision
    Symmetry symmetry = Symmetry::Usual;
};

/// The block sizes that some runtime has a kernel for.
constexpr std::array<int64_t, 5> kBlockSizes{16, 32, 64, 128, 256};

/// Refuses any other size.
int64_t parseBlock(std::string_view digits);

/// Whether a format of this precision can set Format::bits.
inline bool hasChoiceOfBits(Precision precision) { return configOf(precision).activations.type == DType::Int8; }

/// A format with a name of its own, which options and recipes accept wherever they take a precision.
struct FormatPreset {
    std::string_view name;
    std::string_view format;  // as Format::parse() reads it
};

const std::vector<FormatPreset>& formatPresets();

}  // namespace ql
