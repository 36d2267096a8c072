#pragma once
// The values of one tensor, for looking at them.

#include "core/project/open_model.h"
#include "core/project/project.h"

namespace ql {

/// A weight, or one feed's value of an activation.
struct TensorValues {
    TensorId tensor;
    uint64_t feed = 0;
    Tensor values;        // plain; invalid if there are none
    TensorRecord record;  // of a weight
    std::string problem;
    Tensor error;                     // a plan's values minus these, if that was asked for and the plan has them
    std::string sampleName;           // of the feed's first sample
    std::vector<SampleView> samples;  // the feed's first samples, if they can be shown
};

TensorValues valuesOfWeight(const OpenModel& open, TensorId tensor, const Engine& engine);

/// Reads a weight from the model, or an activation from the capture of the project's run. For a feed whose values that
/// has not kept, the model runs again. With a plan, the result has an activation's error too. If there are no values,
/// it says why.
TensorValues readValues(const Project& project, const OpenModel& open, TensorId tensor, uint64_t feed,
                        const Plan* plan = nullptr, const Progress& progress = {});

/// How far each sample drives one activation.
struct RangesBySample {
    struct Sample {
        uint64_t feed;
        size_t number;  // its place among all the samples
        std::string name, words;
        Range range;

        double magnitude() const { return std::max(-range.low, range.high); }
    };

    TensorId tensor;
    std::vector<Sample> samples;  // those that give it a finite value, the greatest magnitude first
};

/// Covers the feeds of the project's run; for a capture without its samples, those whose values it has kept.
RangesBySample rangesBySample(const Project& project, const OpenModel& open, TensorId tensor, const Progress& progress);

}  // namespace ql
