#include "core/planner/floors.h"

#include <cmath>

namespace ql {
namespace {

/// In Score's decibels.
struct Floors {
    double healthy, usable;
};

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

double NoiseLimits::excusedBy(double noiseOfLastBits) const {
    constexpr double kMargin = 3;  // such noise differs much from one run to the next
    return std::isfinite(noiseOfLastBits) && noiseOfLastBits > healthy / 4 ? kMargin * noiseOfLastBits : 0;
}

bool NoiseLimits::isRuined(const Score& score, double excused) const {
    // A few loud frames decide a spectrum's SQNR, so a clip is ruined only if its levels are far off too.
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
