// What the views show. Every part is immutable, so the engine's thread can go on while they read it.
#pragma once

#include "core/project/compare.h"
#include "core/project/open_model.h"
#include "core/project/project.h"
#include "core/project/tensor_values.h"
#include "views/strings.h"

namespace ql {

/// What the last export that was verified took in its runtime.
struct ExportTimes {
    std::string file;  // without its folder
    Runtime runtime;
    LayerTimes times;
};

struct Snapshot {
    std::shared_ptr<const OpenModel> open;
    Recipe recipe;
    size_t feeds = 0;  // in the chosen samples
    std::shared_ptr<const RunResult> run;
    std::shared_ptr<const Outcome> outcome;
    std::shared_ptr<const History> history = std::make_shared<const History>();
    Counterpart counterpart;
    bool isRunning = false;
    std::shared_ptr<const ModelSizes> measuredSizes;  // by the run, or at the input sizes that the user gave
    std::string taskMetric;  // the title of a detector's own measure; empty for other models, or until it is known

    std::shared_ptr<const Score> score;
    std::shared_ptr<const UnseenChange> unseenChange;  // of the feeds held out, when only the others calibrate
    bool isScoreStale = false;                         // it is of an earlier recipe
    std::shared_ptr<const Evaluation> evaluation;      // on the test set, or without one, on the samples
    bool isEvaluationStale = false;
    std::shared_ptr<const Comparison> comparison;
    bool isComparisonStale = false;
    std::shared_ptr<const LossEstimates> estimates;
    std::shared_ptr<const Sensitivity> sensitivity;  // from the estimates, until the user has it measured
    std::shared_ptr<const Tuning> tuning;
    std::shared_ptr<const Generation> generation;
    bool isGenerationStale = false;
    std::shared_ptr<const Timing> timing;  // of this recipe and of the source, in the target's runtime
    std::shared_ptr<const ExportTimes> exportTimes;
    std::shared_ptr<const std::map<std::string, RemedyGain>> gains;  // by the finding's sentence; null until asked for

    const Model& model() const { return *open->model; }
    const std::shared_ptr<const ModelSizes>& sizes() const {
        return measuredSizes ? measuredSizes : open->declaredSizes;
    }
    const Plan* plan() const { return outcome ? &outcome->plan : nullptr; }
    /// Of an FP32 run: those that ranges may come from.
    const Records* records() const { return run ? run->calibration() : nullptr; }
    Precision precisionToRank() const { return recipe.base == Precision::Fp32 ? Precision::Int8 : recipe.base; }
    /// Whether the recipe's target has this precision.
    bool offers(Precision precision) const { return !recipe.targetRules().refusals.contains(precision); }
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

}  // namespace ql
