// The data that smoothing, GPTQ and bias correction work on for one site, and the error measure that judges them.
#pragma once

#include "core/quant/rounding/weight_format.h"
#include "core/quant/solve/sites.h"
#include "core/quant/statistics/importance.h"
#include "core/quant/statistics/rows.h"
#include "kernels/gptq.h"
#include "kernels/linear_algebra.h"

namespace ql {

/// The mean squared error at a layer's output on the held-out rows, as a fraction of the output's variance.
struct Noise {
    double plain = 0;
    double corrected = 0;  // after bias correction, which subtracts the mean error of the fitting rows
    double table = 0;      // for tied weights, the relative error of the embedding table itself
};

struct Layer {
    NodeId id;
    LayerMatrix layout;
    WeightFormat format;
    Tensor weights;       // [depth, columns], before rescaling; if blockwise, only the measured columns
    Tensor outputScales;  // see Sites::outputScales
    bool hasBias, isTied;
    /// The output columns on which the error is measured.
    ColumnSample measured;
};

/// One layer's quantized weights in a SiteTrial, with their error.
struct LayerTrial {
    Tensor weights;  // in float, after rescaling
    Grid grid;
    Tensor levels;
    std::shared_ptr<const Gptq> gptq;  // the GPTQ solver that chose `levels`; null without GPTQ
    Noise noise;
    std::vector<RecoveryStep> steps;
    bool correctsBias = false;
};

/// One candidate quantization of a site: a rescaling of its input, and the quantized weights of each layer.
struct SiteTrial {
    Rescale rescale;           // with one value for each input channel
    Statistics statistics;     // of the rescaled input
    Quantizer quantizer{};     // the input's quantizer, under static ranges
    Tensor mean, roundedMean;  // of the rescaled fitting rows, before and after quantization
    Tensor energies;           // the mean square of each column of those rows; for weight-only precisions
    /// The rescaled held-out rows, before and after quantization.
    Tensor check, roundedCheck;
    std::vector<LayerTrial> layers;
};

/// The factor by which an added node must reduce the noise to be worth its run time: half a decibel.
constexpr double kPriceOfNode = 1.122;

/// One site's layers in one format, with sampled rows of their common input. `where` and `records` must
/// outlive it.
struct SiteProblem {
    SiteProblem(const Sites& sites, const Site& where, const Recipe& recipe, const Records& records, LayerRows found,
                const Format& format);

    /// Returns a copy that validates on a third of the fitting rows. Choosing among many trials with that copy leaves
    /// the real held-out rows unseen.
    SiteProblem withinFit() const;
    /// Returns a cheaper copy with at most `mostRows` rows in each set, and only the measured columns. With real rows,
    /// its ranges come from the fitting rows alone.
    SiteProblem reduced(int64_t mostRows) const;

    /// Returns the trial for this rescaling, without GPTQ or bias correction.
    SiteTrial trialOf(const Rescale& rescale) const;
    /// Measures the noise of layer `index` if its quantized weights were `levels`.
    Noise noiseOf(const SiteTrial& trial, size_t index, const Tensor& levels) const;
    /// Returns the largest ratio of two noises of layer `index` that sampling error could explain, given the number of
    /// held-out rows. A smaller improvement is not significant.
    double significanceRatio(size_t index) const;
    /// Returns the cost to minimize for layer `index`: its noise, with bias correction if that is worthwhile.
    double costOf(const SiteTrial& trial, size_t index, const Noise& noise) const;
    double costOf(const SiteTrial& trial) const;
    /// Returns the bias correction for each output channel: the float layer's mean output minus the quantized layer's.
    /// It covers the quantization of the weights, and with `ofInputToo` that of the input.
    static Tensor meanError(const SiteTrial& trial, const Layer& layer, const LayerTrial& rounded, bool ofInputToo);

    /// Whether the input is quantized to 8 bits. Smoothing must then improve the input's range, and otherwise the
    /// rounding of the weights.
    bool hasByteInput() const { return configOf(precision).activations.type == DType::Int8; }
    Tensor roundedInput(const Tensor& given, const SiteTrial& trial) const;
    Tensor rescaledRows(const Tensor& given, const Rescale& rescale) const;

    const Site* site;
    std::vector<Layer> layers;
    LayerRows rows;
    /// The tokenEmphasis() of the fitting rows. It is invalid for a Conv, whose large patches matter the most.
    Tensor emphasis;
    Tensor lows, highs;            // the extremes of each input channel
    const Statistics* statistics;  // of the input over all feeds; null if it was not recorded
    Recovery level;
    Precision precision;
    bool isSymmetric;
    bool roundsInputBlocks = false;  // the runtime's kernel quantizes each block of the input to int8
    bool hasRealRows;                // false if the rows are noise that was generated from a capture's ranges
    bool allowsGptq;
    bool mayRescale = true;
    Device* device = nullptr;  // for GPTQ; null for the CPU
};

/// Returns the reduction of noise in dB.
inline double gainOf(double noiseBefore, double noiseAfter) { return 10 * std::log10(noiseBefore / noiseAfter); }

/// The fewer rows there are for each weight of a column, the noisier XᵀX is, and the more GPTQ damps it.
inline double gptqDamping(int64_t depth, int64_t rows) {
    return 0.01 + 0.25 * static_cast<double>(depth) / static_cast<double>(rows);
}

// The algorithms, in the order in which they run. Each changes the trial only where that lowers its noise.
void smooth(const SiteProblem& problem, SiteTrial& trial);
void applyGptq(const SiteProblem& problem, SiteTrial& trial);
void correctBiases(const SiteProblem& problem, SiteTrial& trial);

/// Runs cross-layer equalization on the whole model, before the algorithms above. It fills in Site::equalization,
/// Sites::outputScales and Sites::equalizationGains. It does nothing if the weights have per-channel scales.
void equalize(Sites& sites, const Model& source, const Recipe& recipe, const Records& records, const Engine& engine,
              const Progress& progress);

/// Normalizes per-channel scales to a median of 1. `highs` has each channel's maximum. If the input comes from a Clip
/// with the upper bound `ceiling`, the scales keep the tensor's maximum instead, and are limited so that rescaling does
/// not change which values are clipped.
Tensor normalizedScales(std::vector<float> scales, const std::vector<float>& highs, float ceiling);

}  // namespace ql
