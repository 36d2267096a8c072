// Smoothing (SmoothQuant, with the centring of Outlier Suppression+): each input channel is shifted and divided by a
// scale, which the weights and the bias undo. So a few wide channels no longer take the whole range.
#include "core/quant/solve/site_problem.h"
#include "kernels/expression.h"
#include "kernels/linear_algebra.h"

namespace ql {
namespace {

/// So that a channel which was quiet in the samples is not blown up.
std::vector<float> withFloor(std::vector<float> sizes) {
    constexpr float kFloor = 0.125F;  // of the median of those that are not zero
    std::vector<float> sorted = sizes;
    std::erase(sorted, 0.0F);
    std::ranges::sort(sorted);
    for (float& size : sizes) size = sorted.empty() ? 1 : std::max(size, kFloor * sorted[sorted.size() / 2]);
    return sizes;
}

std::vector<float> weightMagnitudes(const SiteProblem& problem) {
    Tensor greatest;
    for (const Layer& layer : problem.layers) {
        const Tensor own = layer.form.inputMagnitudes(layer.weights);
        greatest = greatest.valid() ? compute(Fn::Max, greatest, own) : own;
    }
    return withFloor(greatest.values<float>());
}

enum class Centre : uint8_t { Zero, Middle, Mean };

/// The root mean square of each input channel.
Tensor usualSizes(const SiteProblem& problem, const Rescale& rescale) {
    const Tensor rows = rescale.fromSource(problem.rows.fit);
    return compute(Fn::Sqrt, problem.layers[0].form.greatestByChannel(
                                 weightedMean(compute(Fn::Mul, rows, rows), problem.emphasis)));
}

/// For an 8-bit input: at an exponent of 1 every channel gets the same range, and at 0 every channel's weights do.
/// Otherwise, as in AWQ, the weights of the large channels get the finer steps, and most so at one half.
struct Candidate {
    Centre centre;
    float exponent;
};

Rescale rescaleFor(const SiteProblem& problem, const std::vector<float>& weights, Candidate candidate) {
    Rescale rescale;
    if (candidate.centre == Centre::Middle)
        rescale.shift = compute(Fn::Mul, compute(Fn::Add, problem.lows, problem.highs), Tensor::scalar(0.5F));
    if (candidate.centre == Centre::Mean) rescale.shift = cpu::meanRow(problem.rows.fit).reshaped(problem.lows.shape());
    const Tensor reach = compute(Fn::Max, compute(Fn::Abs, rescale.fromSource(problem.lows)),
                                 compute(Fn::Abs, rescale.fromSource(problem.highs)));
    std::vector<float> scales =
        withFloor((problem.hasByteInput() ? reach : usualSizes(problem, rescale)).values<float>());
    const float ofWeights = problem.hasByteInput() ? 1 - candidate.exponent : candidate.exponent;
    for (size_t c = 0; c < scales.size(); ++c)
        scales[c] = std::pow(scales[c], candidate.exponent) / std::pow(weights[c], ofWeights);
    const std::optional<ScalePath>& path = problem.site->path;
    rescale.scale = normalizedScales(scales, problem.highs.values<float>(), path ? path->ceiling : HUGE_VALF);
    return rescale;
}

std::vector<Candidate> candidatesFor(const SiteProblem& problem) {
    const Site& site = *problem.site;
    std::vector centres{Centre::Zero};
    // A Conv pads with zeros, which a shift would change.
    if (!problem.layers[0].form.isConv && (site.mayInsert || (site.path && site.path->shift))) {
        if (problem.hasByteInput()) centres.push_back(Centre::Middle);
        if (problem.hasRealRows) centres.push_back(Centre::Mean);
    }
    const std::vector<float> exponents = !problem.hasByteInput() ? std::vector{0.25F, 0.5F}
                                         : problem.level == Recovery::Best
                                             ? std::vector{0.2F, 0.3F, 0.4F, 0.5F, 0.6F, 0.7F, 0.8F, 0.9F, 1.0F}
                                             : std::vector{0.5F, 0.65F, 0.8F, 0.9F};
    std::vector<Candidate> candidates;
    for (const Centre centre : centres)
        for (const float exponent : exponents) candidates.push_back({centre, exponent});
    return candidates;
}

/// The trial's noise, and a price for each node that it adds.
double pricedCost(const SiteProblem& problem, const SiteTrial& trial) {
    const std::optional<ScalePath>& path = problem.site->path;
    const bool shifts = trial.rescale.shift.valid();
    int64_t nodes = trial.rescale.isIdentity() || (path && (!shifts || path->shift)) ? 0 : shifts ? 2 : 1;
    if (shifts) nodes += std::ranges::count(problem.layers, false, &Layer::hasBias);
    return problem.costOf(trial) * std::pow(kPriceOfNode, nodes);
}

}  // namespace

void smooth(const SiteProblem& problem, SiteTrial& trial) {
    const Site& site = *problem.site;
    // Only a static range stops at a Clip's bound, and equalization may have the input's scales already.
    const bool isFree = site.path && (!site.path->product.valid() || problem.layers[0].format.axis >= 0) &&
                        (hasStaticRanges(problem.precision) || site.path->ceiling == HUGE_VALF);
    if (!problem.mayRescale || !trial.rescale.isIdentity() || !(site.path ? isFree : site.mayInsert) ||
        problem.lows.size() < 2)
        return;

    const std::vector<float> weights = weightMagnitudes(problem);
    const SiteProblem search = problem.withinFit().reduced(problem.level == Recovery::Best ? 2048 : 512);
    std::optional<Candidate> best;
    double least = pricedCost(search, search.trialOf({}));
    for (const Candidate& candidate : candidatesFor(problem)) {
        const double cost = pricedCost(search, search.trialOf(rescaleFor(search, weights, candidate)));
        if (cost < least) std::tie(best, least) = std::pair(candidate, cost);
    }
    if (!best) return;

    // Every smoothed channel reaches the end of the range, so the proof must show what new values do there.
    const SiteProblem proof = problem.reduced(problem.level == Recovery::Best ? 4096 : 1024);
    const SiteTrial before = proof.trialOf({});
    const SiteTrial after = proof.trialOf(rescaleFor(proof, weights, *best));
    const double leastGain = problem.hasRealRows ? 0.1 + gainOf(proof.chanceOf(0), 1) : 3;
    if (!(gainOf(proof.costOf(before), pricedCost(proof, after)) >= leastGain)) return;
    SiteTrial smoothed = problem.trialOf(rescaleFor(problem, weights, *best));
    for (size_t i = 0; i < trial.layers.size(); ++i) {
        const double gain =
            gainOf(proof.costOf(before, i, before.layers[i].noise), proof.costOf(after, i, after.layers[i].noise));
        smoothed.layers[i].steps = trial.layers[i].steps;
        smoothed.layers[i].steps.push_back(
            {Algorithm::Smoothing, problem.hasRealRows ? std::optional(gain) : std::nullopt});
    }
    trial = std::move(smoothed);
}

}  // namespace ql
