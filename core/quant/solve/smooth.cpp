// Smoothing (SmoothQuant, with the centring of Outlier Suppression+): each input channel is shifted and divided by a
// scale, which the weights and the bias undo. A few outlier channels then no longer take up the whole range.
#include "core/quant/solve/site_problem.h"
#include "kernels/expression.h"
#include "kernels/linear_algebra.h"

namespace ql {
namespace {

/// Raises very small magnitudes to a floor, so that a channel which was quiet in the samples is not amplified too much.
std::vector<float> withFloor(std::vector<float> sizes) {
    constexpr float kFloor = 0.125F;  // as a fraction of the median non-zero magnitude
    std::vector<float> sorted = sizes;
    std::erase(sorted, 0.0F);
    std::ranges::sort(sorted);
    for (float& size : sizes) size = sorted.empty() ? 1 : std::max(size, kFloor * sorted[sorted.size() / 2]);
    return sizes;
}

std::vector<float> weightMagnitudes(const SiteProblem& problem) {
    Tensor greatest;
    for (const Layer& layer : problem.layers) {
        const Tensor own = layer.layout.inputMagnitudes(layer.weights);
        greatest = greatest.valid() ? compute(Fn::Max, greatest, own) : own;
    }
    return withFloor(greatest.values<float>());
}

enum class Centre : uint8_t { Zero, Middle, Mean };

/// Returns the root mean square of each input channel.
Tensor channelRms(const SiteProblem& problem, const Rescale& rescale) {
    const Tensor rows = rescale.fromSource(problem.rows.fit);
    return compute(Fn::Sqrt, problem.layers[0].layout.greatestByChannel(
                                 weightedMean(compute(Fn::Mul, rows, rows), problem.emphasis)));
}

/// One setting to try. For an 8-bit input, `exponent` is SmoothQuant's α: at 1 all input channels get the same range,
/// and at 0 the weights of all channels do. For other inputs it works as in AWQ: the weights of large channels get
/// finer steps, and most so at 0.5.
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
        withFloor((problem.hasByteInput() ? reach : channelRms(problem, rescale)).values<float>());
    const float ofWeights = problem.hasByteInput() ? 1 - candidate.exponent : candidate.exponent;
    // An 8-bit input is divided by magnitude^α / weight^(1 - α), as in SmoothQuant. Any other input is divided by
    // (root mean square / weight)^α, as in AWQ.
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
    if (!problem.layers[0].layout.isConv && (site.mayInsert || (site.path && site.path->shift))) {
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

/// Returns the trial's cost, multiplied by kPriceOfNode for each node that it would add to the graph.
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
    // Folding along the path is ruled out in two cases: it would change per-tensor weights, which is left to
    // equalization, or it crosses a Clip's upper bound without a static range.
    const bool canFold = site.path && (!site.path->upstreamLayer.valid() || problem.layers[0].format.axis >= 0) &&
                         (hasStaticRanges(problem.precision) || site.path->ceiling == HUGE_VALF);
    if (!problem.mayRescale || !trial.rescale.isIdentity() || !(site.path ? canFold : site.mayInsert) ||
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

    // Validate the winner on the held-out rows. Every smoothed channel reaches the end of the range, so the validation
    // must show how unseen values are clipped there.
    const SiteProblem validation = problem.reduced(problem.level == Recovery::Best ? 4096 : 1024);
    const SiteTrial before = validation.trialOf({});
    const SiteTrial after = validation.trialOf(rescaleFor(validation, weights, *best));
    // Real rows must show a gain beyond chance. Rows that were generated from a capture's ranges must show 3 dB.
    const double leastGain = problem.hasRealRows ? 0.1 + gainOf(validation.significanceRatio(0), 1) : 3;
    if (!(gainOf(validation.costOf(before), pricedCost(validation, after)) >= leastGain)) return;
    SiteTrial smoothed = problem.trialOf(rescaleFor(problem, weights, *best));
    for (size_t i = 0; i < trial.layers.size(); ++i) {
        const double gain = gainOf(validation.costOf(before, i, before.layers[i].noise),
                                   validation.costOf(after, i, after.layers[i].noise));
        smoothed.layers[i].steps = trial.layers[i].steps;
        smoothed.layers[i].steps.push_back(
            {Algorithm::Smoothing, problem.hasRealRows ? std::optional(gain) : std::nullopt});
    }
    trial = std::move(smoothed);
}

}  // namespace ql
