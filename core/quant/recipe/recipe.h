// A recipe says which format each node gets, and how it is quantized. The window edits a recipe, and the command line
// builds one from its options.
#pragma once

#include <map>
#include <optional>

#include "core/model/model.h"
#include "core/quant/formats/precision.h"
#include "core/quant/statistics/ranges.h"
#include "core/quant/targets/target.h"
#include "core/samples/options.h"
#include "core/support/choices.h"
#include "core/support/files.h"

namespace ql {

/// On a CPU without VNNI, ONNX Runtime adds each two neighbouring uint8 × int8 products in 16 bits, and that sum can
/// saturate. Auto takes the finest weight scale at which no sum can, so that the export gives the same numbers on every
/// x86 CPU.
enum class WeightBits : uint8_t { Auto, Eight, Seven };
constexpr std::array<std::string_view, 3> kWeightBitsNames{"auto", "8", "7"};

/// How a Conv's weights are rounded to integers. core/quant/rounding/ has the methods.
enum class WeightRounding : uint8_t { Balanced, Nearest };
constexpr std::array<std::string_view, 2> kRoundingNames{"balanced", "nearest"};

/// How much effort goes into recovering the accuracy of integer layers, by smoothing, GPTQ and bias correction. See
/// docs/recovery.md.
enum class Recovery : uint8_t { None, Auto, Best };
constexpr std::array<std::string_view, 3> kRecoveryNames{"none", "auto", "best"};

/// The type in which ONNX Runtime's MatMulNBits computes with 4-bit weights (its accuracy_level). With 8-bit weights it
/// is always int8, since no other type has a fast kernel.
enum class BlockInput : uint8_t { Auto, Int8, Float };
constexpr std::array<std::string_view, 3> kBlockInputNames{"auto", "int8", "fp32"};

inline std::string_view nameOf(Target target) { return nameIn(kTargetNames, target); }
inline std::string_view nameOf(Recovery recovery) { return nameIn(kRecoveryNames, recovery); }
inline std::string_view nameOf(Method method) { return nameIn(kMethodNames, method); }

/// Gives a format to the nodes that match a pattern.
struct Rule {
    enum class By : uint8_t {
        Name,      // a glob over node names and labels, or over module paths if it matches no node
        Operator,  // a glob over operator types
        Scope,     // a prefix of node names that ends before a slash, or else a module path
        Node,      // one node's label, exactly
    };

    /// Reads `GLOB=FORMAT` or `op:GLOB=FORMAT`.
    static Rule parse(std::string_view setting);

    By by;
    std::string pattern;
    Format format;

    bool operator==(const Rule&) const = default;
};

constexpr std::array<std::string_view, 4> kRuleKeys{"name", "op", "scope", "node"};

/// The files that a recipe was made with, which the window opens. A recipe's file holds them relative to itself.
struct DataFiles {
    Path model;
    Path samples, moreSamples;  // both are used for calibration
    Path labels;
    std::string labelColumn;
    int64_t maxSamples = 0;
    Path testSamples, testLabels;  // used only for scoring
    Part part = Part::Decoder;     // of a folder with an encoder and a decoder, the one that the choices are for

    bool operator==(const DataFiles&) const = default;
};

/// recipe_fields.cpp lists each member once, for the file, the command line and the window.
struct Recipe {
    Precision base = Precision::Fp32;  // for every node where it is valid and safe
    std::vector<Rule> rules;           // a rule overrides the safety checks and any earlier rule
    /// The default options of each precision, such as its block size. A rule's own options override them.
    std::map<Precision, Format> formats;

    Target target = Target::OnnxRuntime;
    Calibration calibration;
    std::map<std::string, Range> ranges;          // the user's activation ranges, by tensor label
    std::map<std::string, Range> smoothedRanges;  // the same, for tensors after smoothing
    bool perChannel = true;
    bool symmetric = false;  // applies to activations; TensorRT's are always symmetric
    WeightBits weightBits = WeightBits::Auto;
    WeightRounding rounding = WeightRounding::Balanced;
    Recovery recovery = Recovery::Auto;
    int64_t block = 0;  // the weights that share a scale in w4 and w8; 0 for the target's own choice
    BlockInput blockInput = BlockInput::Auto;
    std::map<std::string, int64_t> dims;  // sizes of open dimensions, for a target that needs fixed shapes
    std::string stripPrefix;              // removed from weight names; `auto` detects a known wrapper
    std::string outputs = "*";            // a glob over the outputs that count in a score
    /// For an encoder and a decoder, the choices of the part that `data.part` does not name. It has one entry, or none
    /// while that part follows the choices above.
    std::vector<Recipe> otherPart;

    // The members above are the quantization choices, which makesSameChoices() compares. Those below describe the data.
    Task task;
    DataFiles data;

    /// Returns the options that read `source` in the same way as the recipe's own samples, but without labels or a
    /// limit on the count.
    SampleOptions optionsFor(const Path& source) const;
    SampleOptions sampleOptions() const;
    SampleOptions testOptions() const;
    /// Stores the samples' paths and the settings that they were read with.
    void setSamples(const SampleOptions& options);
    /// The members that name a file or a folder, each with its key in a recipe's file.
    std::vector<std::pair<std::string, Path*>> paths();

    const TargetRules& targetRules() const { return rulesOf(target); }
    /// Sets the base precision, and makes the format's options those of that precision.
    void setBase(const Format& format);
    /// Fills in what a format leaves open: from `formats`, then from the settings above, then from the target. Only
    /// `bits` may stay open, for WeightBits::Auto. It refuses a format that the target has no kernel for.
    Format resolve(const Format& format) const;
    /// Refuses the recipe if it names such a format.
    void checkFormats() const;
    /// Whether activations are quantized symmetrically, except where a layer's own format says otherwise.
    bool isSymmetric() const;

    bool mentions(Precision precision) const;
    /// Whether the base or any rule has a precision that passes the test.
    bool mentions(bool (*test)(Precision)) const;
    bool quantizesAnything() const;
    /// Whether any activation leaves float32, in which case planning needs calibration statistics.
    bool needsRanges() const;
    /// Returns these choices with another recipe's task and data.
    Recipe withFilesOf(const Recipe& other) const;
    /// Returns the recipe whose own choices are those of `part`. The other part keeps the choices that it has now,
    /// whatever is changed later.
    Recipe forPart(Part part) const;
    /// Returns the same recipe, with the other part following this one's choices again if it has no others.
    Recipe withPartsJoined() const;
    bool makesSameChoices(const Recipe& other) const {
        return rules.size() == other.rules.size() && withFilesOf(other) == other;
    }
    bool operator==(const Recipe&) const = default;
};

/// Paths in the text are relative to `folder`.
std::string recipeText(const Recipe& recipe, const Path& folder = {});
Recipe parseRecipe(std::string_view json, const Path& folder = {});

Recipe loadRecipe(const Path& path);
/// Loads a recipe file. Given a model's file instead, it returns the FP32 recipe for that model.
Recipe recipeAt(const Path& path);
void saveRecipe(const Recipe& recipe, const Path& path);
/// Refuses an output that is one of the files that the recipe names.
void refuseOverwritingFilesOf(Recipe recipe, const Path& output);

}  // namespace ql
