// Finds the sensitive layers of a 4-bit model where no gradient passes. The layers' noises add up, so it bisects: the
// span of layers with the most noise for its size is split and measured again.

#include "core/model/labels.h"
#include "core/planner/searches.h"
#include "core/quant/decide/four_bit_layers.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

struct LayerSpan {
    std::vector<NodeId> layers;
    double noise = 0;
};

double weightsIn(const Model& model, const std::vector<NodeId>& layers) {
    double count = 0;
    for (const NodeId id : layers) count += static_cast<double>(model.weightOf(model[id].input(1))->size());
    return count;
}

}  // namespace

std::set<Key> bisectForSensitiveWeights(Pipeline& pipeline, const Recipe& recipe, const Model& folded,
                                        const std::vector<NodeId>& heads, const std::vector<NodeId>& body,
                                        const Progress& progress) {
    constexpr double kWork = 1.2e12;  // the budget of MACs for all trial runs
    const Model& source = *pipeline.source;
    Recipe plain = recipe;
    plain.recovery = Recovery::None;
    const double each = totalMacs(macsOf(source, pipeline.records.get()));
    const Probe probe(pipeline, Probe::feedsFor(each), progress);
    const auto runs =
        static_cast<size_t>(std::clamp(kWork / each / static_cast<double>(Probe::feedsFor(each)), 6.0, 32.0));
    const auto labels = nodeLabels(source);
    plain.base = Precision::Fp32;
    size_t done = 0;
    const auto measure = [&](std::vector<NodeId> layers) {
        progress.report("Finding the most sensitive layers", std::min(done++, runs - 1), runs);
        plain.rules.clear();
        for (const NodeId id : layers) plain.rules.push_back({Rule::By::Node, labels[id], Precision::W4});
        const double noise = layers.empty() ? 0 : scoreTrial(pipeline, probe, plain, {}, progress).noise();
        pipeline.engine.store->trim();
        return LayerSpan{std::move(layers), noise};
    };
    const auto halvesOf = [](const std::vector<NodeId>& layers) {
        const auto middle = layers.begin() + std::ssize(layers) / 2;
        return std::pair(std::vector(layers.begin(), middle), std::vector(middle, layers.end()));
    };
    std::vector spans{measure(halvesOf(body).first), measure(halvesOf(body).second)};
    const double total = spans[0].noise + spans[1].noise;
    const double density = total / weightsIn(folded, body);
    std::set<Key> sensitive;
    if (const LayerSpan head = measure(heads);
        head.noise > std::max(kLeastSensitiveShare * total, density * weightsIn(folded, heads) / 2))
        for (const NodeId id : heads) sensitive.insert(weightKeyOf(folded, id));
    for (double room = kMostWidenedWeights * weightsIn(folded, body); done < runs;) {
        std::erase_if(spans, [&](const LayerSpan& span) { return !(span.noise > kLeastSensitiveShare * total); });
        if (spans.empty()) break;
        const auto next = std::ranges::max_element(
            spans, {}, [&](const LayerSpan& span) { return span.noise / std::sqrt(weightsIn(folded, span.layers)); });
        const LayerSpan span = std::exchange(*next, {});
        if (span.layers.size() > 1) {
            auto [first, second] = halvesOf(span.layers);
            spans.push_back(measure(std::move(first)));
            spans.push_back(second.size() == 1 ? measure(second) : LayerSpan{second, span.noise - spans.back().noise});
        } else if (const double size = weightsIn(folded, span.layers);
                   size <= room && span.noise > kLeastSensitiveExcess * density * size) {
            sensitive.insert(weightKeyOf(folded, span.layers[0]));
            room -= size;
        }
    }
    return sensitive;
}

}  // namespace ql
