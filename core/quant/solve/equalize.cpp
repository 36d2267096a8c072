// Cross-layer equalization, for weights with a per-tensor scale. Where a layer feeds only the next one, through at most
// a Relu, each channel between them is scaled so that its weights are equally large in both layers.
#include "core/model/labels.h"
#include "core/quant/solve/site_problem.h"
#include "kernels/expression.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

/// A sequence of layers in which each feeds the next. `links[i]` is the site of the layer after `layers[i]`.
struct Chain {
    std::vector<NodeId> layers;
    std::vector<Site*> links;
};

std::vector<Chain> chainsOf(Sites& sites, const Model& source, const Recipe& recipe, const Records& records) {
    std::set<NodeId> layers;
    for (const Site& site : sites.all) layers.insert(site.layers.begin(), site.layers.end());
    const auto labels = tensorLabels(source);
    std::vector<Chain> chains;
    std::map<NodeId, size_t> byLast;
    for (Site& site : sites.all) {
        if (!site.path || !layers.contains(site.path->upstreamLayer) || sites.tied.contains(site.layers[0]) ||
            (labels.has(site.input) && recipe.ranges.contains(labels[site.input])) ||
            inputExtremes(sites.model, site.layers[0], records).min.empty())
            continue;
        const size_t index = byLast.try_emplace(site.path->upstreamLayer, chains.size()).first->second;
        if (index == chains.size()) chains.push_back({{site.path->upstreamLayer}});
        chains[index].layers.push_back(site.layers[0]);
        chains[index].links.push_back(&site);
        byLast[site.layers[0]] = index;
    }
    return chains;
}

/// Sets Site::equalization for each link of the chain. A link's scales change the weights that its neighbours see, so
/// the links are updated in turn for several sweeps.
void findScales(const Model& model, const Chain& chain, const Records& records) {
    constexpr int kSweeps = 8;
    constexpr float kWidest = 64;  // limits the scales, so that a nearly dead channel's bias does not explode
    std::vector<LayerMatrix> layouts;
    std::vector<Tensor> sizes;
    layouts.reserve(chain.layers.size());
    sizes.reserve(chain.layers.size());
    for (const NodeId id : chain.layers)
        sizes.push_back(compute(
            Fn::Abs, layouts.emplace_back(model, model[id]).matrixOf(model.weightOf(model[id].input(1))->value())));
    for (int sweep = 0; sweep < (chain.links.size() > 1 ? kSweeps : 1); ++sweep) {
        for (size_t i = 0; i < chain.links.size(); ++i) {
            const Tensor before = i > 0 ? chain.links[i - 1]->equalization : Tensor();
            const Tensor after = i + 1 < chain.links.size() ? chain.links[i + 1]->equalization : Tensor();
            const std::vector<float> made =
                reduce(layouts[i].scaleInputs(sizes[i], before), {true, false}, Reduction::Max).values<float>();
            const std::vector<float> read =
                layouts[i + 1]
                    .inputMagnitudes(after.valid() ? compute(Fn::Div, sizes[i + 1], after) : sizes[i + 1])
                    .values<float>();
            const auto floorOf = [](const std::vector<float>& all) {
                return std::max(std::ranges::max(all) / (kWidest * kWidest), 1e-20F);
            };
            std::vector<float> scales(made.size());
            const auto [leastMade, leastRead] = std::pair(floorOf(made), floorOf(read));
            for (size_t c = 0; c < scales.size(); ++c)
                scales[c] = std::sqrt(std::max(made[c], leastMade) / std::max(read[c], leastRead));
            Site& link = *chain.links[i];
            link.equalization = normalizedScales(scales, inputExtremes(model, link.layers[0], records).max,
                                                 link.path.value_or(ScalePath()).ceiling);
        }
    }
}

}  // namespace

void equalize(Sites& sites, const Model& source, const Recipe& recipe, const Records& records, const Engine& engine,
              const Progress& progress) {
    constexpr int64_t kRows = 512;
    if (recipe.perChannel) return;
    const std::vector<Chain> chains = chainsOf(sites, source, recipe, records);
    std::vector<NodeId> layers;
    for (const Chain& chain : chains) {
        findScales(sites.model, chain, records);
        for (size_t i = 0; i < chain.links.size(); ++i)
            sites.outputScales[chain.layers[i]] = chain.links[i]->equalization;
        layers.insert(layers.end(), chain.layers.begin(), chain.layers.end());
    }
    std::map<NodeId, Tensor> inputScales;
    for (const Site& site : sites.all) inputScales[site.layers[0]] = site.equalization;

    // A chain is kept or dropped as a whole, because its layers trade error with each other. `costs` has each layer's
    // cost without and with equalization.
    std::map<NodeId, std::pair<double, double>> costs;
    gatherRows(sites.model, layers, kRows, records, engine, progress, [&](size_t index, const LayerRows& rows) {
        costs[layers[index]] = {0, HUGE_VAL};
        if (!rows.valid()) return;
        const Site alone{sites.model[layers[index]].input(0), {layers[index]}};
        SiteProblem problem(sites, alone, recipe, records, rows, recipe.resolve(Precision::Int8));
        const double after = problem.costOf(problem.trialOf({inputScales[layers[index]]}));
        problem.layers[0].outputScales = {};
        costs[layers[index]] = {problem.costOf(problem.trialOf({})), after};
    });
    for (const Chain& chain : chains) {
        double change = 0;
        for (const NodeId id : chain.layers) change += costs[id].second - costs[id].first;
        for (const NodeId id : chain.layers)
            if (change < 0) sites.equalizationGains[id] = gainOf(costs[id].first, costs[id].second);
        for (size_t i = 0; i < chain.links.size() && !(change < 0); ++i) {
            chain.links[i]->equalization = {};
            sites.outputScales.erase(chain.layers[i]);
        }
    }
}

}  // namespace ql
