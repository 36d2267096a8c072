#include "core/quant/solve/sites.h"

#include "core/model/keys.h"
#include "core/model/operators.h"
#include "core/quant/decide/choose.h"
#include "core/quant/decide/fold.h"
#include "core/quant/decide/tied_weights.h"
#include "core/quant/statistics/rows.h"

namespace ql {
namespace {

/// Whether the tensor comes from a Conv or a residual Add of images. It is then quantized already, so rescaling it
/// afterwards gains nothing.
bool followsConv(const Model& model, TensorId id) {
    NodeId producer = model[id].producer;
    while (producer.valid() && (picksElements(model[producer]) ||
                                model[producer].isAny({"Relu", "Clip", "AveragePool", "GlobalAveragePool"})))
        producer = model[model[producer].input(0)].producer;
    return producer.valid() &&
           (model[producer].is("Conv") || (model[producer].is("Add") && model[id].producer != producer &&
                                           model[model[producer].output()].type.rank() > 3));
}

bool isReached(const Site& site, const Records& records) {
    return records.find(site.input) == nullptr || records.find(site.input)->isReached();
}

/// Whether a solution for `other` serves `site` too: no sample reached the site, or each of its channels stayed within
/// the range that it had at `other`. That holds for the two branches of a decoder, if one has read every token at once.
bool isCoveredBy(const Site& site, const Site& other, const Model& model, const Records& records) {
    constexpr float kSlack = 0.01F;  // of a channel's range; the branches add in different orders
    if (!isReached(other, records)) return false;
    if (!isReached(site, records)) return true;
    const ChannelRanges own = inputExtremes(model, site.layers[0], records);
    const ChannelRanges theirs = inputExtremes(model, other.layers[0], records);
    if (own.min.empty() || own.min.size() != theirs.min.size()) return false;
    for (size_t i = 0; i < own.min.size(); ++i)
        if (const float slack = kSlack * (theirs.max[i] - theirs.min[i]);
            own.min[i] < theirs.min[i] - slack || own.max[i] > theirs.max[i] + slack)
            return false;
    return true;
}

void findTwins(Sites& sites, const Records& records) {
    const Model& model = sites.model;
    std::map<Key, std::vector<size_t>> alike;
    for (size_t index = 0; index < sites.all.size(); ++index) {
        const Site& site = sites.all[index];
        if (model[site.layers[0]].graph == kMainGraph) continue;
        Key key = Key().with(formatted("{}", site.path ? site.path->ceiling : HUGE_VALF));
        for (const NodeId id : site.layers)
            key = key.with(operatorKey(model[id])).with(model.weightOf(model[id].input(1))->key());
        alike[key].push_back(index);
    }
    for (const auto& [key, group] : alike) {
        const auto covers = [&](size_t solved, size_t index) {
            return index != solved && isCoveredBy(sites.all[index], sites.all[solved], model, records);
        };
        const size_t solved = std::ranges::max(group, {}, [&](size_t candidate) {
            return std::ranges::count_if(group, std::bind_front(covers, candidate));
        });
        for (const size_t index : group)
            if (covers(solved, index)) sites.all[index].twin = solved;
    }
}

}  // namespace

std::optional<ScalePath::Slot> biasSlot(const Draft& draft, NodeId layer) {
    const Model& model = draft.model;
    const Node& node = model[layer];
    if (node.is("MatMul")) {
        const std::vector<NodeId>& members = draft.groups.of(layer);
        for (size_t slot = 0; slot < 2 && members.size() > 1; ++slot)
            if (model[members[1]].is("Add") && model.weightOf(model[members[1]].input(slot)) != nullptr)
                return ScalePath::Slot(members[1], slot);
        return std::nullopt;
    }
    const Weight* bias = model.weightOf(node.input(2));
    const bool isPlain =
        bias != nullptr && bias->shape() == Shape{LayerMatrix(model, node).columns} && node.real("beta", 1) == 1;
    return isPlain || !node.input(2).valid() ? std::optional(ScalePath::Slot(layer, 2)) : std::nullopt;
}

Sites::Sites(const ModelPtr& source, const Recipe& recipe, const Records& records, const Engine& engine) {
    // Dynamic INT8 takes every layer with constant weights, so it gives the most sites that any recipe can need.
    Draft draft(source, {Precision::Int8Dynamic}, &records, engine);
    const FusedGroups& groups = draft.groups;
    draft.plan.decisions = choosePrecisions(draft.model, groups, *source, draft.plan.recipe, &records);
    foldConstants(draft);
    draft.editor().sort();
    model = draft.model;
    findTiedWeights(draft);
    ties = draft.ties;
    for (const auto& [embedding, layer] : ties) tied.insert(layer);

    const Uses uses(model);
    // Layers that share a matrix, as in ALBERT, are skipped: fitting each of them would store a copy for each.
    const auto isShared = [&](const Node& node) {
        return std::ranges::count_if(uses.readers[node.input(1)], [&](NodeId reader) {
                   return isConvOrMatMul(model[reader]) && model[reader].graph == node.graph;
               }) > 1;
    };
    std::map<std::pair<TensorId, Key>, size_t> byRows;
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        if (draft.precisionOf(id) == Precision::Fp32 || !LayerMatrix::fits(model, node) || isShared(node)) continue;
        const bool isAlone = node.graph != model[node.input(0)].graph;
        const Shape& shape = model.weightOf(node.input(1))->shape();
        const Key window =
            node.is("Conv") ? operatorKey(node).with(formatted("{}", Shape(shape.begin() + 1, shape.end()))) : Key();
        const size_t index =
            isAlone ? all.size() : byRows.try_emplace({node.input(0), window}, all.size()).first->second;
        if (index == all.size())
            all.push_back({.input = node.input(0),
                           .mayInsert = !isAlone && !node.is("Conv") && !followsConv(model, node.input(0))});
        all[index].layers.push_back(id);
        if (biasSlot(draft, id)) biased.insert(id);
    }
    for (Site& site : all) {
        const Node& first = model[site.layers[0]];
        if (valueReaders(model, uses, site.input).size() == site.layers.size() &&
            first.graph == model[site.input].graph)
            site.path = findScalePath(model, uses, site.input, LayerMatrix(model, first));
        if (!site.path || !site.path->upstreamLayer.valid()) continue;
        // The upstream layer cannot absorb scales if its weights are tied or shared. With per-tensor scales, only
        // equalization may change its weights, which needs the site's one layer to follow it directly.
        const bool isWithinGroup =
            site.layers.size() == 1 && model[groups.of(site.path->upstreamLayer).back()].output() == site.input;
        if (tied.contains(site.path->upstreamLayer) || isShared(model[site.path->upstreamLayer]) ||
            (!recipe.perChannel && !isWithinGroup))
            site.path.reset();
    }
    if (recipe.perChannel) findTwins(*this, records);  // otherwise equalization gives each site its own scales
}

}  // namespace ql
