// Some layers feed a logarithm, a ratio, a rounding or a comparison that turns a small error into a useless output. No
// pattern finds them all, so they are found by what they do: where the whole model's output is poor, halves of it are
// quantized alone, and the halves of those that do harm, down to single layers.
#include <numeric>

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/quant/recovery/floors.h"
#include "core/quant/recovery/probe.h"
#include "core/quant/recovery/solver.h"
#include "core/quant/scheme/storage.h"
#include "core/quant/work.h"

namespace ql {
namespace {

struct Stretch {
    std::vector<NodeId> groups;
    double noise;           // at the output, if these alone are changed
    bool isSpread = false;  // no single layer is expected to make much of that noise
};

class Search {
public:
    Search(const PassContext& context, double macs)
        : context_(context), recipe_(withoutEdits(context.result.recipe)), probe_(context, Probe::feedsFor(macs)) {
        constexpr double kMacsToSpend = 5e12;
        trials_ =
            static_cast<int>(std::clamp(kMacsToSpend / (macs * static_cast<double>(probe_.feeds()) + 1), 24.0, 400.0));
    }

    Ruin run() {
        const Score first = scoreOfRecipe(probe_, context_, recipe_, &found_);
        limits_ = NoiseLimits(recipe_.base, first);
        if (first.noise() <= limits_.healthy) return {};
        const double own = probe_.noiseOfLastBits(recipe_.outputs);
        unavoidable_ = limits_.excusedBy(own);
        const std::string warning = unavoidable_ > 0 ? formatted(
                                                           "the model is unstable on these samples: changing its FP32 "
                                                           "values by a millionth {}, so no export can score better",
                                                           limits_.effectOf(own))
                                                     : "";
        if (first.noise() - unavoidable_ <= limits_.healthy) return {.warning = warning};

        const IdVector<NodeId, Decision> decisions = plannedWith(found_);
        const std::vector<NodeId> changed =
            headsWhere(decisions, [](const Decision& each) { return each.precision != each.source; });
        Restraints idle;
        for (const NodeId id : changed) idle.keptFloat[id];
        for (const NodeId id : decisions.ids()) idle.keptWide.insert(id);
        const auto quantizing = [&](const std::vector<NodeId>& groups) {
            Restraints trial = idle;
            for (const NodeId id : groups) trial.keptFloat.erase(id);
            return trial;
        };
        std::vector<Stretch> stretches = split(changed, quantizing);
        for (const Stretch& stretch : takeWorst(stretches))
            for (const NodeId id : stretch.groups) found_.keptFloat[id] = reasonFor(stretch);

        Score score = scoreOfRecipe(probe_, context_, recipe_, &found_);
        const std::vector<NodeId> stored =
            headsWhere(plannedWith(found_), [](const Decision& each) { return each.storage != Precision::Fp32; });
        if (avoidableNoiseIn(score) > limits_.healthy && !stored.empty()) {
            const auto storing = [&](const std::vector<NodeId>& groups) {
                Restraints trial = idle;
                for (const NodeId id : groups) trial.keptWide.erase(id);
                return trial;
            };
            std::vector<Stretch> weights = split(stored, storing);
            for (const Stretch& stretch : takeWorst(weights))
                found_.keptWide.insert(stretch.groups.begin(), stretch.groups.end());
            score = scoreOfRecipe(probe_, context_, recipe_, &found_);
        }
        if (changed.empty() || !limits_.isRuined(score, unavoidable_))
            return {.restraints = found_, .warning = warning};
        return {found_, problemOf(score.noise(), stretches.empty() ? changed : stretches.back().groups), warning};
    }

private:
    using Trial = std::function<Restraints(const std::vector<NodeId>&)>;

    IdVector<NodeId, Decision> plannedWith(const Restraints& restraints) const {
        return quantizeModel(context_.result.source, recipe_, context_.records, context_.engine, context_.progress,
                             Solving::ToMeasure, &restraints)
            .decisions;
    }

    /// In the order in which they run.
    std::vector<NodeId> headsWhere(const IdVector<NodeId, Decision>& decisions, bool (*test)(const Decision&)) const {
        std::vector<NodeId> heads = liveNodes(context_.model);
        std::erase_if(heads, [&](NodeId id) {
            return !decisions.has(id) || context_.groups.head[id] != id || !test(decisions[id]);
        });
        return heads;
    }

    double avoidableNoiseIn(const Score& score) const {
        return std::isnan(score.noise()) ? HUGE_VAL : std::max(score.noise() - unavoidable_, 0.0);
    }

    double noiseOf(const Restraints& trial) const {
        return avoidableNoiseIn(scoreOfRecipe(probe_, context_, recipe_, &trial));
    }

    bool isSuspect(const Stretch& stretch) const { return stretch.noise > limits_.healthy / 4; }

    /// Halves the suspect stretches, and returns all the pieces with the worst last.
    ///
    /// Long stretches go first, since all of one stays in float if the trials run out. Then the search descends from
    /// the noisiest stretch towards a single layer, again and again. Descents that find no suspect layer show that the
    /// remaining noise is spread evenly, which ends the search after a number of trials that hardly grows with the
    /// depth.
    std::vector<Stretch> split(const std::vector<NodeId>& groups, const Trial& trialOf) const {
        constexpr size_t kCoarsest = 8;  // the pieces of the first survey
        constexpr int kFruitlessDescents = 2;
        std::vector<Stretch> stretches{{groups, groups.size() == 1 ? noiseOf(trialOf(groups)) : HUGE_VAL}};
        int trials = 0;
        // The halves become the last two stretches, with the noisier one last.
        const auto halve = [&](std::vector<Stretch>::iterator stretch) {
            context_.progress.report("Finding the layers that ruin the output", trials, trials_);
            const std::vector<NodeId> whole = std::move(stretch->groups);
            stretches.erase(stretch);
            const auto middle = whole.begin() + std::ssize(whole) / 2;
            for (const std::vector<NodeId>& half :
                 {std::vector(whole.begin(), middle), std::vector(middle, whole.end())})
                stretches.push_back({half, noiseOf(trialOf(half))});
            std::ranges::stable_sort(stretches.end() - 2, stretches.end(), {}, &Stretch::noise);
            trials += 2;
        };
        const auto isOpen = [&](const Stretch& each) { return each.groups.size() > 1 && isSuspect(each); };
        const auto isLong = [&](const Stretch& each) {
            return isOpen(each) && each.groups.size() > (groups.size() + kCoarsest - 1) / kCoarsest;
        };
        while (trials < trials_ && std::ranges::any_of(stretches, isLong))
            halve(std::ranges::find_if(stretches, isLong));
        for (int fruitless = 0; trials < trials_ && std::ranges::any_of(stretches, isOpen);) {
            halve(std::ranges::max_element(stretches, {},
                                           [&](const Stretch& each) { return isOpen(each) ? each.noise : 0; }));
            while (trials < trials_ && isOpen(stretches.back())) halve(stretches.end() - 1);
            fruitless = isSuspect(stretches.back()) ? 0 : fruitless + 1;
            if (fruitless < kFruitlessDescents) continue;
            for (Stretch& each : stretches) each.isSpread = each.groups.size() > 1;
            break;
        }
        std::ranges::stable_sort(stretches, {}, &Stretch::noise);
        return stretches;
    }

    /// Takes out the worst stretches until the noise of the rest is allowed. Noise that is spread over many layers is
    /// the format's own, and is left to tune.
    std::vector<Stretch> takeWorst(std::vector<Stretch>& stretches) const {
        std::vector<Stretch> taken;
        const auto sum = [](double total, const Stretch& each) { return total + each.noise; };
        for (size_t i = stretches.size(); i-- > 0;) {
            if (std::accumulate(stretches.begin(), stretches.end(), 0.0, sum) <= limits_.healthy / 2) break;
            const Stretch& stretch = stretches[i];
            if (stretch.isSpread ||
                !(stretch.groups.size() == 1 ? isSuspect(stretch) : stretch.noise > limits_.healthy))
                continue;
            taken.push_back(stretch);
            stretches.erase(stretches.begin() + static_cast<int64_t>(i));
        }
        return taken;
    }

    std::string reasonFor(const Stretch& stretch) const {
        const std::string others =
            stretch.groups.size() > 1
                ? formatted(", with {} beside it,", countText(std::ssize(stretch.groups) - 1, "layer"))
                : " alone";
        return formatted("{} for it{} {}", presetOf(recipe_.base).title, others,
                         limits_.effectOf(stretch.noise + unavoidable_));
    }

    Problem problemOf(double noise, const std::vector<NodeId>& worst) const {
        const Model& source = *context_.result.source;
        return {"ruined-output", worst,
                formatted(
                    "The output is ruined: on {}, {} {}. The greatest part comes from {}{}. `sensitivity` ranks the "
                    "layers, and `tune` finds a mix that holds.",
                    countText(probe_.feeds(), context_.records->isRandom ? "made-up feed" : "feed"),
                    presetOf(recipe_.base).title, limits_.effectOf(noise), describeNode(source, worst.front()),
                    worst.size() > 1 ? formatted(" and the layers up to {}", describeNode(source, worst.back())) : "")};
    }

    const PassContext& context_;
    Recipe recipe_;
    Probe probe_;
    int trials_;  // for each of the two searches
    NoiseLimits limits_;
    double unavoidable_ = 0;  // the noise that the source's own instability explains
    Restraints found_;
};

/// Noise may show which layers do harm, but not under static ranges, which would be those of the noise.
bool searchesForRuin(const Recipe& recipe, const Records* records) {
    return recipe.base != Precision::Fp32 && recipe.recovery != Recovery::None && records != nullptr &&
           records->samples && !(records->isRandom && hasStaticRanges(recipe.base));
}

/// The two branches of a merged decoder multiply by the same weights. A product that no sample reached stays in float
/// if its twin does.
Restraints withUnreachedTwins(const PassContext& context, Restraints restraints) {
    const Model& model = context.model;
    if (model.graphs.size() == 1) return restraints;
    const auto weightsOf = [&](NodeId id) {
        const TensorId input = isConvOrMatMul(model[id]) ? model[id].input(1) : TensorId();
        const Weight* weight =
            model.weightOf(model.weightOf(input) != nullptr ? input : matrixBeforeTranspose(model, input));
        return weight != nullptr ? std::optional(weight->key()) : std::nullopt;
    };
    std::map<Key, std::string> reasons;
    for (const auto& [id, reason] : restraints.keptFloat)
        if (const std::optional<Key> key = weightsOf(id)) reasons.emplace(*key, reason);
    for (const NodeId id : liveNodes(model)) {
        const TensorRecord* input = isConvOrMatMul(model[id]) ? context.records->find(model[id].input(0)) : nullptr;
        if (input == nullptr || input->isReached()) continue;
        if (const std::optional<Key> key = weightsOf(id); key && reasons.contains(*key))
            restraints.keptFloat.emplace(id, reasons.at(*key));
    }
    return restraints;
}

void restrain(PassContext& context, const Restraints& restraints) {
    for (const auto& [id, reason] : restraints.keptFloat) {
        Decision& decision = context.decisions[id];
        if (decision.isExplicit || decision.precision == decision.source) continue;
        for (const NodeId member : context.groups.of(id)) context.decisions[member].isHazard = true;
        context.overrule(id, Precision::Fp32, reason);
    }
    if (!restraints.keptFloat.empty()) chooseStorage(context.model, context.result.recipe, context.decisions);
    for (const NodeId id : restraints.keptWide) context.decisions[id].storage = Precision::Fp32;
    std::copy_n(context.decisions.begin(), context.result.decisions.size(), context.result.decisions.begin());
}

}  // namespace

void avoidRuin(PassContext& context, const Restraints* trial) {
    Plan& plan = context.result;
    if (trial != nullptr) return restrain(context, *trial);
    if (!searchesForRuin(plan.recipe, context.records)) return;
    if (!context.records->recovery) context.records->recovery = std::make_shared<RecoveryCache>();
    std::map<std::string, Ruin>& ruins = context.records->recovery->ruins;
    const std::string subject = recipeText(withoutEdits(plan.recipe).withFilesOf({}));
    if (!ruins.contains(subject)) {
        plan.isPending = context.solving == Solving::Later;
        if (context.solving != Solving::Now) return;
        const IdVector<NodeId, double> macs = macsOf(*plan.source, context.records);
        ruins[subject] = Search(context, std::accumulate(macs.begin(), macs.end(), 0.0)).run();
    }
    const Ruin& ruin = ruins.at(subject);
    restrain(context, withUnreachedTwins(context, ruin.restraints));
    if (!ruin.warning.empty()) plan.warnings.push_back(ruin.warning);
    // What an edited recipe does to the output is measured when it is exported.
    if (ruin.problem && withoutEdits(plan.recipe) == plan.recipe) plan.problems.push_back(*ruin.problem);
}

}  // namespace ql
