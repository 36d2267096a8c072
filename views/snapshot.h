// What the views show. Every part is immutable, so the engine's thread can go on while they read it.
#pragma once

#include "core/analysis/evaluation.h"
#include "core/analysis/generate.h"
#include "core/analysis/remedies.h"
#include "core/analysis/sensitivity.h"
#include "core/analysis/tune.h"
#include "core/compare/comparison.h"
#include "core/engine/support.h"
#include "core/metrics/score_intervals.h"
#include "core/model/repeats.h"
#include "core/quant/graph/fused_groups.h"
#include "core/quant/recipe/changes.h"
#include "views/strings.h"

namespace ql {

/// A model, with what is worked out once when it opens.
struct OpenModel {
    explicit OpenModel(ModelPtr loaded, bool withWeights = true);

    /// Null for the graph that a capture holds.
    ModelPtr runnable() const { return hasWeights ? model : nullptr; }
    /// What the group that holds this node hands on: the tensor that INT8 rounds.
    TensorId resultOf(NodeId id) const;
    /// Of the weights that the node reads.
    uint64_t weightBytesOf(NodeId id) const;
    /// The last part of the module that alone names this node, such as `down_proj`; empty if its label names it.
    std::string leafOf(NodeId id) const;
    /// It holds what it needs, and may be kept.
    Naming naming() const;

    ModelPtr model;
    bool hasWeights;                       // false for the graph that a capture holds
    IdVector<NodeId, std::string> labels;  // for recipes; people see titles
    IdVector<TensorId, std::string> tensorLabels;
    IdVector<NodeId, NodeSupport> support;
    IdVector<TensorId, bool> constant;
    FusedGroups groups;
    Uses uses;
    Scopes scopes;
    Titles titles;
    Repeats repeats;
    std::vector<NodeId> layers;  // the nodes that work on activations, in the order in which they run
    IdVector<NodeId, double> macs;
    std::vector<std::pair<std::string, int>> operators;
    int64_t parameters;
    uint64_t weightBytes;
    std::string wrapperPrefix;
};

/// What one run over the samples showed.
struct RunResult {
    std::shared_ptr<const Records> records;
    // Only the jobs' thread may use these. The second is null if there were too few feeds to hold any out.
    std::shared_ptr<Planner> planner, withoutHoldout;
    bool isQuantized = false;  // a capture made under a recipe, which gives no ranges
    std::string file;          // the capture
    std::vector<uint64_t> keptFeeds;
    std::set<NodeId> onCpu;                 // in a run on a GPU
    IdVector<NodeId, double> milliseconds;  // of each node in one feed; empty if they were not measured
};

/// What follows from the recipe at once.
struct Outcome {
    Plan plan;
    std::vector<Finding> findings;
    uint64_t weightBytes = 0;
    std::array<double, kPrecisionNames.size()> macShares{};
};

/// What the last export that was verified took in its runtime.
struct ExportTimes {
    std::string file;  // without its folder
    Runtime runtime;
    LayerTimes times;
};

/// What the open model's FP32 run, or its open capture, is compared with.
struct Counterpart {
    enum class Kind : uint8_t { Recipe, File, Samples, Cpu };

    Kind kind = Kind::Recipe;
    std::string path;  // of a model, a recipe or a capture; or of samples

    bool isRecipeFile() const { return kind == Kind::File && extensionOf(path) == ".json"; }
    /// Whether an edit of the open recipe changes the comparison.
    bool dependsOnRecipe() const { return kind == Kind::Recipe || kind == Kind::Samples || isRecipeFile(); }
    bool operator==(const Counterpart&) const = default;
};

/// The title of the open recipe's run, where it is compared with FP32.
constexpr const char* kThisRecipe = "This recipe";

struct Snapshot {
    std::shared_ptr<const OpenModel> open;
    Recipe recipe;
    size_t feeds = 0;  // in the chosen samples
    std::shared_ptr<const RunResult> run;
    std::shared_ptr<const Outcome> outcome;
    std::shared_ptr<const History> history = std::make_shared<const History>();
    Counterpart counterpart;
    bool isRunning = false;

    std::shared_ptr<const Score> score;
    std::shared_ptr<const UnseenChange> unseenChange;  // of the feeds held out, when only the others calibrate
    bool isScoreStale = false;                         // it is of an earlier recipe
    std::shared_ptr<const Evaluation> evaluation;      // on the test set, or without one, on the samples
    bool isEvaluationStale = false;
    std::shared_ptr<const Comparison> comparison;
    bool isComparisonStale = false;
    std::shared_ptr<const Sensitivity> sensitivity;
    std::shared_ptr<const Tuning> tuning;
    std::shared_ptr<const Generation> generation;
    bool isGenerationStale = false;
    std::shared_ptr<const ExportTimes> exportTimes;
    std::shared_ptr<const std::map<std::string, RemedyGain>> gains;  // by the finding's sentence; null until asked for

    const Model& model() const { return *open->model; }
    const Plan* plan() const { return outcome ? &outcome->plan : nullptr; }
    /// Of an FP32 run: those that ranges may come from.
    const Records* records() const { return run && !run->isQuantized ? run->records.get() : nullptr; }
    /// Of these samples, those that the run covers: a cancelled one has fewer.
    Samples covered(const Samples& samples) const { return run ? samples.first(run->records->feeds) : samples; }
    /// On the test set, or else on the samples. One of them may be null.
    Judging judging(const Samples* samples, const Samples* testSet) const;
    Precision precisionToRank() const { return recipe.base == Precision::Fp32 ? Precision::Int8 : recipe.base; }
    /// Whether recipes can be run and scored.
    bool canMeasure() const { return feeds > 0 && records() != nullptr && open->hasWeights; }
    /// Of the attempts that this run would give; empty without one.
    std::string basis() const { return records() != nullptr ? basisOf(model(), *records(), recipe.outputs) : ""; }
    const Evaluation* currentEvaluation() const { return isEvaluationStale ? nullptr : evaluation.get(); }
    /// Those of the samples, then those of the recipe.
    std::vector<Finding> findings() const;
    const Decision& decisionOf(NodeId id) const;
    bool isLeftToCpu(NodeId id) const { return run && run->onCpu.contains(id); }
    /// Null if no run gave the tensor a value.
    const TensorRecord* recordOf(TensorId id) const;
    /// Nothing unless the node ran, and was timed.
    std::optional<double> millisecondsOf(NodeId id) const;
    const TensorComparison* comparisonOf(TensorId id) const { return comparison ? comparison->find(id) : nullptr; }
    /// Whether the comparison is with another model or recipe, which has ranges of its own.
    bool comparesWithFile() const;
    /// In dB; nothing unless both runs had its values.
    std::optional<double> accumulatedSqnr(TensorId id) const;
    std::optional<double> localSqnr(TensorId id) const;

    bool operator==(const Snapshot&) const = default;
};

struct Selection {
    std::vector<NodeId> nodes;  // the last is the one that the inspector shows
    TensorId tensor;            // the one that is plotted

    /// With the result of the last.
    static Selection of(std::vector<NodeId> chosen, const OpenModel& open);
    /// With the node that makes it, or for a weight, one that reads it.
    static Selection of(TensorId chosen, const OpenModel& open);
    bool operator==(const Selection&) const = default;
};

/// A weight, or one kept feed's value of an activation.
struct TensorValues {
    TensorId tensor;
    uint64_t feed = 0;
    Tensor values;        // plain; invalid if there are none
    TensorRecord record;  // of a weight
    std::string problem;
};

}  // namespace ql
