#include "core/quant/solve/solver.h"
#include "core/model/labels.h"
#include "core/quant/solve/solve_site.h"

namespace ql {
namespace {

/// Returns a cache key of the recipe's settings that every solution depends on. The calibration method is not among
/// them, so changing it solves nothing again.
std::string settingsKey(const Recipe& recipe) {
    Recipe settings{.target = recipe.target,
                    .perChannel = recipe.perChannel,
                    .rounding = recipe.rounding,
                    .recovery = recipe.recovery};
    if (!recipe.perChannel) settings.setBase(recipe.resolve(Precision::Int8));  // equalization is judged in this format
    if (!recipe.perChannel)  // a hand-set range breaks a chain of equalization
        for (const auto& [label, range] : recipe.ranges) settings.ranges[label];
    return recipeText(settings);
}

/// Groups the site's integer layers by the format whose solution they use. A dynamic INT8 layer uses the solution of a
/// static INT8 layer of the same site, if their formats agree in all else.
std::map<Format, std::vector<NodeId>> integerLayersOf(const Draft& draft, const Site& site) {
    std::map<Format, std::vector<NodeId>> layers;
    for (const NodeId id : site.layers) {
        if (!hasIntegerWeights(draft.precisionOf(id))) continue;
        const Format own = draft.formatOf(id);
        const Format asStatic = Format(Precision::Int8).over(own);
        const auto hasIt = [&](NodeId other) { return draft.formatOf(other) == asStatic; };
        layers[hasDynamicRanges(own.precision) && std::ranges::any_of(site.layers, hasIt) ? asStatic : own].push_back(
            id);
    }
    if (layers.empty() && site.equalization.valid() && site.path &&
        hasIntegerWeights(draft.precisionOf(site.path->upstreamLayer)))
        layers[draft.plan.recipe.resolve(Precision::Int8)];
    return layers;
}

/// Returns the requests that the draft needs solved, each with the layers that will use the solution.
std::map<SiteRequest, std::vector<NodeId>> requestsOf(const Draft& draft, const Sites& sites) {
    const Recipe& recipe = draft.plan.recipe;
    const auto labels = recipe.ranges.empty() ? IdVector<TensorId, std::string>() : tensorLabels(*draft.plan.source);
    std::map<SiteRequest, std::vector<NodeId>> requests;
    for (size_t index = 0; index < sites.all.size(); ++index) {
        const Site& site = sites.all[index];
        // A hand-set range describes the source's values, so its tensor must not be rescaled.
        const bool hasManualRange = labels.has(site.input) && recipe.ranges.contains(labels[site.input]);
        for (auto& [format, layers] : integerLayersOf(draft, site)) {
            const Precision precision = format.precision;
            const bool mayRescale =
                !hasManualRange && (!site.mayInsert || site.path || !draft.isQuantizedByProducer(site.input));
            const bool roundsInput = isWeightOnly(precision) && draft.roundsBlockInput(weightBitsOf(precision));
            requests[{index, format, roundsInput, mayRescale}] = std::move(layers);
        }
    }
    return requests;
}

/// A site that has a twin takes the solution of that.
SiteRequest requestToSolve(SiteRequest request, const Sites& sites) {
    request.site = sites.all[request.site].twin.value_or(request.site);
    return request;
}

/// Returns the solution of `twin`, keyed by the corresponding layers of `site`.
std::shared_ptr<const SiteSolution> withLayersOf(const Site& site, const Site& twin, SiteSolution solution) {
    const auto theirs = std::exchange(solution.layers, {});
    for (size_t i = 0; i < site.layers.size(); ++i)
        if (const auto found = theirs.find(twin.layers[i]); found != theirs.end())
            solution.layers[site.layers[i]] = found->second;
    return std::make_shared<const SiteSolution>(std::move(solution));
}

SiteSolution solveRequest(const Draft& draft, const Sites& sites, const SiteRequest& request, const LayerRows& rows,
                          const Progress& progress) {
    if (!rows.valid()) return {};
    SiteProblem problem(sites, sites.all[request.site], draft.plan.recipe, *draft.records, rows, request.format);
    problem.mayRescale = request.mayRescale;
    problem.device = draft.engine.device.get();
    problem.roundsInputBlocks = request.roundsInput;
    const auto isFinite = [](const Layer& layer) { return cpu::isAllFinite(layer.weights); };
    return std::ranges::all_of(problem.layers, isFinite) ? solveSite(sites, problem, {progress.cancelled})
                                                         : SiteSolution();
}

}  // namespace

const Sites& Solver::sitesOf(const ModelPtr& source, const Recipe& recipe, const Records& records, const Engine& engine,
                             const Progress& progress) {
    const std::string key = settingsKey(recipe);
    if (!caches_.contains(key)) {
        const auto sites = std::make_shared<Sites>(source, recipe, records, engine);
        equalize(*sites, *source, recipe, records, engine, progress);
        caches_.try_emplace(key, Cache{sites});
    }
    return *caches_.at(key).sites;
}

std::optional<Solution> Solver::find(const Draft& draft) const {
    if (!draft.fitsToSamples) return Solution();
    const auto cache = caches_.find(settingsKey(draft.plan.recipe));
    if (cache == caches_.end()) return std::nullopt;
    const auto& [sites, solutions] = cache->second;
    Solution whole{sites};
    for (auto& [request, layers] : requestsOf(draft, *sites)) {
        const auto found = solutions.find(requestToSolve(request, *sites));
        if (found == solutions.end()) return std::nullopt;
        const Site& site = sites->all[request.site];
        whole.solved.push_back(
            {&site, request.format, std::move(layers),
             site.twin ? withLayersOf(site, sites->all[*site.twin], *found->second) : found->second});
    }
    return whole;
}

Solution Solver::solve(const Draft& draft, const Progress& progress) {
    if (!draft.fitsToSamples) return {};
    const Recipe& recipe = draft.plan.recipe;
    const Sites& sites = sitesOf(draft.plan.source, recipe, *draft.records, draft.engine, progress);
    auto& solutions = caches_.at(settingsKey(recipe)).solutions;
    std::set<SiteRequest> missing;
    for (const auto& [wanted, layers] : requestsOf(draft, sites))
        if (const SiteRequest request = requestToSolve(wanted, sites); !solutions.contains(request))
            missing.insert(request);

    const std::vector requests(missing.begin(), missing.end());
    std::vector<NodeId> firstLayers(requests.size());
    std::ranges::transform(requests, firstLayers.begin(),
                           [&](const SiteRequest& request) { return sites.all[request.site].layers[0]; });
    const auto solveOne = [&](size_t index, const LayerRows& rows) {
        if (solutions.contains(requests[index])) return;  // a job that ran meanwhile has solved it
        auto solution =
            std::make_shared<const SiteSolution>(solveRequest(draft, sites, requests[index], rows, progress));
        solutions.try_emplace(requests[index], std::move(solution));
    };
    // Each layer is fitted to at most 4,096 rows of its input in the FP32 model, or to four times as many under `best`.
    if (!requests.empty())
        gatherRows(sites.model, firstLayers, recipe.recovery == Recovery::Best ? 16384 : 4096, *draft.records,
                   draft.engine, progress, solveOne);
    return find(draft).value_or(Solution());
}

}  // namespace ql
