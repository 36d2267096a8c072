// One site's layers with rows of their input: what the algorithms work on, and how their results are measured.
#pragma once

#include "core/quant/rounding/weight_format.h"
#include "core/quant/solve/sites.h"
#include "core/quant/statistics/importance.h"
#include "core/quant/statistics/rows.h"
#include "kernels/linear_algebra.h"

namespace ql {

/// Mean squared errors at a layer's output on the rows for checking, as shares of its variance.
struct Noise {
    double plain = 0;
    double corrected = 0;  // less the mean error of the rows for fitting
    double table = 0;      // of the weights themselves, where they are also looked up
};

struct Layer {
    NodeId id;
    LayerMatrix form;
    WeightFormat format;
    Tensor weights;       // [depth, columns], in the source's terms; for blocks, only the measured columns
    Tensor outputScales;  // see Sites
    bool hasBias, isTied;
    ColumnSample measured;
};

/// One layer's rounding, under a site's rescaling.
struct LayerTrial {
    Tensor weights;  // rescaled
    Grid grid;
    Tensor levels;
    std::shared_ptr<const cpu::ErrorFeedback> feedback;  // that rounded them, if any did
    Noise noise;
    std::vector<RecoveryStep> steps;
    bool correctsBias = false;
};

struct SiteTrial {
    Rescale rescale;           // with one value for each input channel
    Statistics statistics;     // of the rescaled input
    Quantizer quantizer{};     // that a static input was rounded with
    Tensor mean, roundedMean;  // of the rescaled rows for fitting, before and after rounding
    Tensor energies;           // the mean square of each place in those rows; for blocks only
    Tensor check, roundedCheck;
    std::vector<LayerTrial> layers;
};

/// What a node that is added to the graph must gain, as a ratio of noises: half a decibel.
constexpr double kPriceOfNode = 1.122;

struct SiteProblem {
    SiteProblem(const Sites& sites, const Site& where, const Recipe& recipe, const Records& records, LayerRows found,
                const Format& format);

    /// With a third of the rows for fitting in place of those for checking: to choose among many trials.
    SiteProblem withinFit() const;
    /// With few rows, only the measured columns, and with ranges that rest on the rows for fitting alone.
    SiteProblem reduced(int64_t mostRows) const;

    /// With the weights rounded as they would be without samples.
    SiteTrial trialOf(const Rescale& rescale) const;
    Noise noiseOf(const SiteTrial& trial, size_t index, const Tensor& levels) const;
    /// The ratio of two noises that chance could explain, on so few values as a layer is checked with.
    double chanceOf(size_t index) const;
    /// A layer's noise, with its bias corrected if that pays.
    double costOf(const SiteTrial& trial, size_t index, const Noise& noise) const;
    double costOf(const SiteTrial& trial) const;
    /// What makes up for the layer's mean error, from rounding its weights and, if asked, its input.
    static Tensor meanError(const SiteTrial& trial, const Layer& layer, const LayerTrial& rounded, bool ofInputToo);

    /// Whether the input's range, and not the weights' rounding, is what rescaling must improve.
    bool hasByteInput() const { return configOf(precision).activations.type == DType::Int8; }
    Tensor roundedInput(const Tensor& given, const SiteTrial& trial) const;
    Tensor rescaledRows(const Tensor& given, const Rescale& rescale) const;

    const Site* site;
    std::vector<Layer> layers;
    LayerRows rows;
    Tensor emphasis;               // of each row for fitting; invalid for a Conv, whose large patches matter the most
    Tensor lows, highs;            // of each input channel
    const Statistics* statistics;  // of the input over all feeds; null if it was not recorded
    Recovery level;
    Precision precision;
    bool isSymmetric;
    bool roundsInputBlocks = false;  // as the runtime's kernel does
    bool hasRealRows;                // and not noise that was made from a capture's ranges
    bool mayCompensate;
    bool mayRescale = true;
};

/// In dB.
inline double gainOf(double noiseBefore, double noiseAfter) { return 10 * std::log10(noiseBefore / noiseAfter); }

// The algorithms, in the order in which they run. Each changes the trial only where that lowers its noise.
void smooth(const SiteProblem& problem, SiteTrial& trial);
void compensate(const SiteProblem& problem, SiteTrial& trial);
void correctBiases(const SiteProblem& problem, SiteTrial& trial);

/// Cross-layer equalization, which comes first, for a whole model: it fills in the sites' scales.
void equalize(Sites& sites, const Model& source, const Recipe& recipe, const Records& records, const Engine& engine,
              const Progress& progress);

/// Brings scales to a median of 1; or before a Clip, to where no channel meets its bound sooner or later than it does.
Tensor normalizedScales(std::vector<float> scales, const std::vector<float>& highs, float ceiling);

}  // namespace ql
