// A few layers cause much of a quantized model's error. The estimates name them, so that they can get more bits.
#include <numeric>

#include "core/planner/estimates.h"
#include "core/planner/searches.h"
#include "core/quant/decide/choose.h"
#include "core/quant/decide/four_bit_layers.h"
#include "core/quant/recipe/edits.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

struct Candidate {
    NodeId id;
    double loss, size;
};

double sumOf(const std::vector<Candidate>& layers, double Candidate::* member) {
    return std::accumulate(layers.begin(), layers.end(), 0.0,
                           [&](double sum, const Candidate& layer) { return sum + layer.*member; });
}

/// Returns the sensitive layers with the most loss for their size, up to `mostShare` of the whole size.
std::vector<NodeId> mostSensitive(std::vector<Candidate> layers, double totalLoss, double totalSize, double mostShare) {
    std::ranges::stable_sort(layers, std::greater(), [](const Candidate& layer) { return layer.loss / layer.size; });
    std::vector<NodeId> chosen;
    for (double room = mostShare * totalSize; const Candidate& layer : layers) {
        if (layer.size > room ||
            !(layer.loss > totalLoss * std::max(kLeastSensitiveShare, kLeastSensitiveExcess * layer.size / totalSize)))
            continue;
        chosen.push_back(layer.id);
        room -= layer.size;
    }
    return chosen;
}

}  // namespace

std::set<Key> findSensitiveWeights(Pipeline& pipeline, const Recipe& recipe, const Progress& progress) {
    const Model& source = *pipeline.source;
    const Sites& sites = pipeline.solver.sitesOf(pipeline.source, recipe, *pipeline.records, pipeline.engine, progress);
    const IdVector<NodeId, Decision> decisions = choosePrecisions(source, recipe, pipeline.records.get());
    const auto [heads, body] = MatrixLayers(source, sites.model, [&](NodeId id) {
        const TensorRecord* input = pipeline.records->find(sites.model[id].input(0));
        return decisions.has(id) && decisions[id].precision == Precision::W4 &&
               (input == nullptr || input->isReached());
    });
    if (body.size() < 2) return {};
    const Estimator estimator(source, sites, *pipeline.records, pipeline.fisherFor(recipe), pipeline.engine);
    const auto estimated = [&](const std::vector<NodeId>& layers, const Recipe& settings) {
        std::vector<Candidate> candidates;
        for (const NodeId id : layers)
            if (const std::optional<LayerLoss> loss = estimator.lossIn(settings, Precision::W4, id))
                candidates.push_back(
                    {id, loss->total(), static_cast<double>(sites.model.weightOf(sites.model[id].input(1))->size())});
        return candidates;
    };
    const std::vector<Candidate> ofBody = estimated(body, recipe);
    // A head that suffers from plain rounding reads huge channels, and recovery cures only a part of that.
    const std::vector<Candidate> ofHeads = estimated(heads, withRecovery(recipe, Recovery::None));
    if (ofBody.size() < body.size() || ofHeads.size() < heads.size())
        return bisectForSensitiveWeights(pipeline, recipe, sites.model, heads, body, progress);
    const double total = sumOf(ofBody, &Candidate::loss);
    const double size = sumOf(ofBody, &Candidate::size);
    std::vector<NodeId> chosen = mostSensitive(ofBody, total, size, kMostWidenedWeights);
    // An output head keeps 8 bits more readily than other layers: half of the loss that its size would explain is
    // enough.
    if (sumOf(ofHeads, &Candidate::loss) >
        total * std::max(kLeastSensitiveShare, sumOf(ofHeads, &Candidate::size) / size / 2))
        chosen.insert(chosen.end(), heads.begin(), heads.end());
    std::set<Key> sensitive;
    for (const NodeId id : chosen) sensitive.insert(weightKeyOf(sites.model, id));
    return sensitive;
}

std::map<NodeId, Precision> findWiderLayers(Pipeline& pipeline, const Recipe& recipe, Measurements known,
                                            const Progress& progress) {
    constexpr double kMostTime = 0.07;    // the fraction that may be added to the estimated time
    constexpr double kPassCost = 4;       // of one more pass over an activation, in FP32 MACs for each element
    constexpr double kAddedCost = 1.6e6;  // of starting the eight or so kernels that are added, in FP32 MACs
    constexpr double kNegligible = 1e-3;  // 30 dB, or a KL that no user would notice
    const Model& source = *pipeline.source;
    const Records* records = pipeline.records.get();
    Plan plan = pipeline.build(recipe, known, progress);
    const Sites& sites = pipeline.solver.sitesOf(pipeline.source, recipe, *records, pipeline.engine, progress);
    const Estimator estimator(source, sites, *records, plan.fisher, pipeline.engine);
    const IdVector<NodeId, double> macs = macsOf(source, records);
    const FusedGroups groups = fusedGroupsOf(source);
    const Uses uses(source);
    const auto isInt8 = [&](NodeId id) { return id.valid() && plan.decisions[id].precision == Precision::Int8; };
    const auto timeIn = [&](Precision precision, NodeId id) { return presetOf(precision).relativeTime * macs[id]; };
    std::vector<Candidate> candidates;
    double loss = 0;
    double time = 1;
    for (const NodeId id : macs.ids()) {
        time += timeIn(plan.decisions[id].precision, id);
        const std::optional<LayerLoss> own = macs[id] > 0 && isInt8(id) ? estimator.lossIn(plan, id) : std::nullopt;
        if (!own) continue;
        // A tensor between two INT8 nodes stays rounded whatever either of them gets.
        const TensorId input = source[id].input(0);
        const TensorId result = source[groups.of(id).back()].output();
        const NodeId maker = source[input].producer;
        const bool isFedRounded =
            isInt8(maker) && recipe.targetRules().quantizesResult(source, source[groups.head[maker]], Precision::Int8);
        const double ofResult = std::ranges::any_of(uses.readers[result], isInt8) ? 0 : own->output;
        loss += own->weights + own->inputs + ofResult;
        if (!LayerMatrix::fits(sites.model, sites.model[id])) continue;
        const bool isConv = source[id].is("Conv");
        const double passes = isConv ? elementsOf(source, input, records) + elementsOf(source, result, records)
                                     : 3 * elementsOf(source, input, records);
        candidates.push_back({id, (isFedRounded ? 0 : own->inputs) + (isConv ? ofResult : 0),
                              timeIn(isConv ? Precision::Fp32 : Precision::Int8Dynamic, id) -
                                  timeIn(Precision::Int8, id) + kPassCost * passes + kAddedCost});
    }
    for (const NodeId id : mostSensitive(candidates, loss, time, kMostTime))
        known.widerLayers[id] = source[id].is("Conv") ? Precision::W8 : Precision::Int8Dynamic;
    // The layers are widened only if the estimated noise is worth the added time, and if a run confirms the gain.
    if (known.widerLayers.empty() || loss < kNegligible) return {};
    const Probe probe(pipeline, std::max<size_t>(Probe::feedsFor(time), 3), progress);
    const double before = probe.scoreOf(std::move(plan.model), recipe.outputs).noise();
    const double after = scoreTrial(pipeline, probe, recipe, known, progress).noise();
    return kNoticeableRatio * after < before ? known.widerLayers : std::map<NodeId, Precision>();
}

}  // namespace ql
