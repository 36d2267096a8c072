// A few layers make much of a 4-bit model's error. Noises add up, so they are found by halving: of the stretches of
// layers so far, the one with the densest noise is split and measured again.
#include <numeric>

#include "core/model/labels.h"
#include "core/model/roles.h"
#include "core/quant/recovery/probe.h"
#include "core/quant/recovery/solver.h"
#include "core/quant/work.h"

namespace ql {
namespace {

struct Stretch {
    std::vector<NodeId> layers;
    double noise = 0;
};

double weightsIn(const Model& model, const std::vector<NodeId>& layers) {
    double count = 0;
    for (const NodeId id : layers) count += static_cast<double>(model.weightOf(model[id].input(1))->size());
    return count;
}

/// Products that would be in 4 bits.
struct Candidates {
    Candidates(const Model& source, const Model& folded, const std::function<bool(NodeId)>& takes) {
        const int64_t vocabulary = Roles(source).vocabulary;
        for (const NodeId id : liveNodes(folded)) {
            if (!LayerMatrix::fits(folded, folded[id]) || !takes(id)) continue;
            const LayerMatrix form(folded, folded[id]);
            (form.columns == vocabulary && vocabulary > form.depth ? heads : body).push_back(id);
        }
    }

    std::vector<NodeId> heads, body;  // the first make a language model's logits
};

Key weightKeyOf(const Model& model, NodeId layer) { return model.weightOf(model[layer].input(1))->key(); }

/// By their weights, which the branches of a merged decoder share.
std::set<Key> findSensitive(const PassContext& context, const Model& folded) {
    constexpr double kLeastShare = 0.04;   // of the noise
    constexpr double kMostWeights = 0.04;  // of the body's
    constexpr double kWork = 1.2e12;       // MACs in all
    const Model& source = *context.result.source;
    Recipe plain = withoutEdits(context.result.recipe);
    plain.recovery = Recovery::None;
    const IdVector<NodeId, Decision> decisions = decide(source, plain, context.records);
    const auto [heads, body] = Candidates(source, folded, [&](NodeId id) {
        const TensorRecord* input = context.records->find(folded[id].input(0));
        return decisions.has(id) && decisions[id].precision == Precision::W4 &&
               (input == nullptr || input->isReached());
    });
    if (body.size() < 2) return {};
    const IdVector<NodeId, double> macs = macsOf(source, context.records);
    const double each = std::accumulate(macs.begin(), macs.end(), 1.0);
    const Probe probe(context, Probe::feedsFor(each));
    const auto runs =
        static_cast<size_t>(std::clamp(kWork / each / static_cast<double>(Probe::feedsFor(each)), 6.0, 32.0));
    const auto labels = nodeLabels(source);
    plain.base = Precision::Fp32;
    size_t done = 0;
    const auto measure = [&](std::vector<NodeId> layers) {
        context.progress.report("Finding the most sensitive layers", std::min(done++, runs - 1), runs);
        plain.rules.clear();
        for (const NodeId id : layers) plain.rules.push_back({Rule::By::Node, labels[id], Precision::W4});
        const double noise = layers.empty() ? 0 : scoreOfRecipe(probe, context, plain).noise();
        context.engine.store->trim();
        return Stretch{std::move(layers), noise};
    };
    const auto halvesOf = [](const std::vector<NodeId>& layers) {
        const auto middle = layers.begin() + std::ssize(layers) / 2;
        return std::pair(std::vector(layers.begin(), middle), std::vector(middle, layers.end()));
    };
    std::vector stretches{measure(halvesOf(body).first), measure(halvesOf(body).second)};
    const double total = stretches[0].noise + stretches[1].noise;
    const double density = total / weightsIn(folded, body);
    std::set<Key> sensitive;
    if (const Stretch head = measure(heads);
        head.noise > std::max(kLeastShare * total, density * weightsIn(folded, heads) / 2))
        for (const NodeId id : heads) sensitive.insert(weightKeyOf(folded, id));
    for (double room = kMostWeights * weightsIn(folded, body); done < runs;) {
        std::erase_if(stretches, [&](const Stretch& stretch) { return !(stretch.noise > kLeastShare * total); });
        if (stretches.empty()) break;
        const auto next = std::ranges::max_element(stretches, {}, [&](const Stretch& stretch) {
            return stretch.noise / std::sqrt(weightsIn(folded, stretch.layers));
        });
        const Stretch stretch = std::exchange(*next, {});
        if (stretch.layers.size() > 1) {
            auto [first, second] = halvesOf(stretch.layers);
            stretches.push_back(measure(std::move(first)));
            stretches.push_back(second.size() == 1 ? measure(second)
                                                   : Stretch{second, stretch.noise - stretches.back().noise});
        } else if (const double size = weightsIn(folded, stretch.layers);
                   size <= room && stretch.noise > 3 * density * size) {
            sensitive.insert(weightKeyOf(folded, stretch.layers[0]));
            room -= size;
        }
    }
    return sensitive;
}

/// Nothing, and the plan is pending, if that is not measured yet and may not be now.
std::set<Key> measuredSensitive(PassContext& context) {
    const std::shared_ptr<Solver> solver = Solver::of(context);
    const Solver::Subject subject{Precision::W4, context.result.recipe.outputs};
    if (solver && solver->sensitiveLayers.contains(subject)) return solver->sensitiveLayers[subject];
    if (context.solving != Solving::Later)
        return solver->sensitiveLayers[subject] = findSensitive(context, solver->sites.model);
    context.result.isPending = true;
    return {};
}

}  // namespace

void widenSensitiveLayers(PassContext& context) {
    const auto widen = [&](NodeId id, const std::string& note) {
        if (context.precisionOf(id) == Precision::W4 && !context.decisions[id].isExplicit)
            context.overrule(id, Precision::W8, note);
    };
    if (context.result.recipe.base == Precision::W4) {
        const auto [heads, body] = Candidates(*context.result.source, context.model,
                                              [&](NodeId id) { return context.precisionOf(id) == Precision::W4; });
        if (context.recovers() && context.records != nullptr && context.records->samples &&
            !context.records->isRandom) {
            const std::set<Key> sensitive = measuredSensitive(context);
            for (const std::vector<NodeId>* layers : {&heads, &body})
                for (const NodeId id : *layers)
                    if (sensitive.contains(weightKeyOf(context.model, id)))
                        widen(id, "it was measured to lose much more than its share in 4 bits");
        } else if (!body.empty()) {
            for (const NodeId id : heads) widen(id, "it is the output head, which usually loses the most in 4 bits");
        }
    }
    for (const auto& [embedding, product] : context.ties)
        if (context.precisionOf(product) == Precision::W8)
            widen(embedding, "it shares its table with a product in 8 bits");
}

}  // namespace ql
