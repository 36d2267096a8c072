// Which precision each node gets, and how. The window edits one; the command line builds one from its options.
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

/// Without VNNI, ONNX Runtime adds two neighbouring uint8 × int8 products in 16 bits, which saturate. Auto takes the
/// finest scale at which they cannot, so that the export gives the same numbers on every x86 CPU.
enum class WeightBits : uint8_t { Auto, Eight, Seven };
constexpr std::array<std::string_view, 3> kWeightBitsNames{"auto", "8", "7"};

/// Of a Conv's weights. See rounding.h.
enum class WeightRounding : uint8_t { Balanced, Nearest };
constexpr std::array<std::string_view, 2> kRoundingNames{"balanced", "nearest"};

/// What is done for the integer layers beyond choosing ranges and rounding. docs/recovery.md describes it.
enum class Recovery : uint8_t { None, Auto, Best };
constexpr std::array<std::string_view, 3> kRecoveryNames{"none", "auto", "best"};

/// What ONNX Runtime's kernel multiplies 4-bit weights by. For 8 bits, only int8 has a fast kernel.
enum class BlockInput : uint8_t { Auto, Int8, Float };
constexpr std::array<std::string_view, 3> kBlockInputNames{"auto", "int8", "fp32"};

inline std::string_view nameOf(Target target) { return nameIn(kTargetNames, target); }
inline std::string_view nameOf(Recovery recovery) { return nameIn(kRecoveryNames, recovery); }
inline std::string_view nameOf(Method method) { return nameIn(kMethodNames, method); }

struct Rule {
    enum class By : uint8_t {
        Name,      // a glob over names and labels; if it matches none, over module paths
        Operator,  // a glob over operators
        Scope,     // the nodes whose name starts with this and a slash; if there are none, those of this module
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
    Path samples, moreSamples;  // both calibrate
    Path labels;
    std::string labelColumn;
    int64_t maxSamples = 0;
    Path testSamples, testLabels;  // these only judge

    bool operator==(const DataFiles&) const = default;
};

/// recipe_fields.cpp lists each member once, for the file, the command line and the window.
struct Recipe {
    Precision base = Precision::Fp32;  // wherever it is valid and safe
    std::vector<Rule> rules;           // these win over safety, and the later over the earlier
    /// What a precision means in this recipe, for the layers whose rule does not set the same options.
    std::map<Precision, Format> formats;

    Target target = Target::OnnxRuntime;
    Calibration calibration;
    std::map<std::string, Range> ranges;          // chosen by hand, by tensor label
    std::map<std::string, Range> smoothedRanges;  // likewise, but of a tensor's values after smoothing
    bool perChannel = true;
    bool symmetric = false;  // of activations; TensorRT's always are
    WeightBits weightBits = WeightBits::Auto;
    WeightRounding rounding = WeightRounding::Balanced;
    Recovery recovery = Recovery::Auto;
    int64_t block = 0;  // the weights that share a scale in w4 and w8; 0 for the target's own choice
    BlockInput blockInput = BlockInput::Auto;
    std::map<std::string, int64_t> dims;  // sizes of open dimensions, for a target that needs fixed shapes
    std::string stripPrefix;              // from the weights' names; `auto` for a known wrapper's
    std::string outputs = "*";            // a glob over the outputs that count in a score

    // The members above are the choices, and those below are not.
    Task task;
    DataFiles data;

    /// For reading any samples as the recipe's own are read, but without their labels and their cap.
    SampleOptions optionsFor(const Path& source) const;
    SampleOptions sampleOptions() const;
    SampleOptions testOptions() const;
    /// Names these samples, and takes over the settings that they were read with.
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
    /// Whether it changes any activation's format, and so reads the tensor's record.
    bool needsRanges() const;
    /// Returns these choices with another recipe's task and data.
    Recipe withFilesOf(const Recipe& other) const;
    bool makesSameChoices(const Recipe& other) const {
        return rules.size() == other.rules.size() && withFilesOf(other) == other;
    }
    bool operator==(const Recipe&) const = default;
};

/// Paths in the text are relative to `folder`.
std::string recipeText(const Recipe& recipe, const Path& folder = {});
Recipe parseRecipe(std::string_view json, const Path& folder = {});

Recipe loadRecipe(const Path& path);
/// A recipe's file; or for any other, the recipe that leaves that model as it is.
Recipe recipeAt(const Path& path);
void saveRecipe(const Recipe& recipe, const Path& path);
/// Refuses an output that is one of the files that the recipe names.
void refuseOverwritingFilesOf(Recipe recipe, const Path& output);

}  // namespace ql
