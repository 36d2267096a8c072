#include "core/planner/floors.h"

#include <cmath>

namespace ql {
namespace {

/// The limits of NoiseLimits, in the decibels of Score.
struct Floors {
    double healthy, usable;
};

/// Returns the SQNR below which the planner searches for harmful layers, and the SQNR below which the output is ruined.
/// For tokens, these decibels stand for a KL divergence, and for a waveform they are those of its spectrum.
Floors floorsFor(Precision precision, const Score& score) {
    const bool isHalf = halfTypeOf(precision) != DType::Undefined;
    if (score.isOfTokens)
        return {isHalf ? 15.0 : precision == Precision::W4 ? 3.0 : 10.0, 0};  // KL 0.03, 0.5, 0.1 and 1
    if (precision == Precision::W4) return {6, 3};
    if (score.sound.clips > 0) return {isHalf ? 24.0 : 16.0, 8};
    return {precision == Precision::Fp16 ? 42.0 : precision == Precision::Bf16 ? 24.0 : 20.0, 10};
}

}  // namespace

NoiseLimits::NoiseLimits(Precision precision, const Score& score) : isOfTokens(score.isOfTokens) {
    const Floors floors = floorsFor(precision, score);
    healthy = std::pow(10, -floors.healthy / 10);
    usable = std::pow(10, -floors.usable / 10);
}

NoiseLimits NoiseLimits::forSearch(const Model& model, Precision precision, const Score& score) {
    constexpr double kOfPair = 0.002;  // a KL of that much for the decoder, and 27 dB for the encoder
    NoiseLimits limits(precision, score);
    if (Corrections::of(model).isPartOfPair && weightBitsOf(precision) == 8)
        limits.healthy = std::min(limits.healthy, kOfPair);
    return limits;
}

double NoiseLimits::excusedBy(double noiseOfLastBits) const {
    // A source counts as unstable if its own noise is over a quarter of the healthy limit. kMargin times that noise is
    // then held against no layer.
    constexpr double kMargin = 3;  // this noise varies widely from one run to the next
    return std::isfinite(noiseOfLastBits) && noiseOfLastBits > healthy / 4 ? kMargin * noiseOfLastBits : 0;
}

bool NoiseLimits::isRuined(const Score& score, double excused) const {
    // A few loud frames dominate a spectrum's SQNR, so a clip counts as ruined only if its log-mel distance is large
    // too.
    constexpr double kFarOff = 10;  // dB of log-mel distance
    const bool soundsAlike = score.sound.clips > 0 && score.sound.distance() < kFarOff;
    return !(score.noise() - excused <= usable) && !soundsAlike;
}

std::string NoiseLimits::effectOf(double noise) const {
    if (!std::isfinite(noise)) return "changes the output's shape or makes it NaN";
    return isOfTokens ? "brings the output to KL " + divergenceText(noise)
                      : formatted("brings the output down to {:.0f} dB", -10 * std::log10(noise));
}

}  // namespace ql
