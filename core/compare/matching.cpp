#include "core/compare/matching.h"

#include <unordered_map>

#include "core/compare/rounding.h"
#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/model/prefixes.h"
#include "kernels/difference.h"

namespace ql {
namespace {

std::string stemOf(std::string_view name) {
    name = withoutWrappers(name);
    for (size_t before = 0; before != name.size();) {
        before = name.size();
        for (const std::string_view suffix :
             {"_QuantizeLinear_Input", "_QuantizeLinear_Output", "_DequantizeLinear_Output", "_quantized",
              "_dequantized", "_folded", "_fp16", "_bf16", "_fp32"})
            if (name.ends_with(suffix) && name.size() > suffix.size()) name.remove_suffix(suffix.size());
    }
    return std::string(name);
}

/// A model as its working nodes see it. Conversions are looked through, and so is what a quantizer may fold into the
/// node before or drop: a BatchNormalization, a Relu or a Clip that is its only reader.
struct Skeleton {
    explicit Skeleton(const Model& source)
        : model(source), isConstant(shapeTensors(source)), root(source.values.size()), last(source.values.size()) {
        const Uses uses(model);
        for (const TensorId id : model.values.ids()) root[id] = last[id] = id;
        for (const NodeId id : liveNodes(model)) {
            const Node& node = model[id];
            if (!node.output().valid() || !node.input(0).valid()) continue;
            const bool converts = onlyConverts(model, node);
            const bool follows = node.isAny({"BatchNormalization", "Relu", "Clip"}) &&
                                 uses.soleReader(model, node.input(0)).valid() &&
                                 model[root[node.input(0)]].producer.valid();
            if (converts || follows) root[node.output()] = root[node.input(0)];
            if (follows) last[root[node.output()]] = node.output();
            if (!converts && !follows && !isConstant[node.output()]) workers.push_back(id);
        }
    }

    const Model& model;
    IdVector<TensorId, bool> isConstant;
    IdVector<TensorId, TensorId>
        root;  // the working node's result, or the input or weight, that each tensor stands for
    IdVector<TensorId, TensorId> last;  // of a root: the end of what follows it
    std::vector<NodeId> workers;
};

class Matcher {
public:
    Matcher(const Model& first, const std::vector<TensorId>& firstCandidates, const Model& second,
            const std::vector<TensorId>& secondCandidates)
        : first_(first),
          second_(second),
          firstFree_(firstCandidates.begin(), firstCandidates.end()),
          secondFree_(secondCandidates.begin(), secondCandidates.end()) {}

    void byName(MatchedBy by) {
        const auto firstLabels = tensorLabels(first_);
        const auto secondLabels = tensorLabels(second_);
        const auto keyOf = [&](const std::string& label) { return by == MatchedBy::Name ? label : stemOf(label); };
        std::unordered_map<std::string, TensorId> named;
        for (const TensorId id : secondFree_) {
            TensorId& chosen = named[keyOf(secondLabels[id])];
            if (!chosen.valid() || (isFloat(second_.typeOf(id)) && !isFloat(second_.typeOf(chosen)))) chosen = id;
        }
        for (const TensorId id : std::set(firstFree_))
            if (const auto found = named.find(keyOf(firstLabels[id])); found != named.end())
                pair(id, found->second, by);
    }

    /// Numbers that an exporter gives to unnamed tensors shift between exports, so equal names may be chance.
    bool areAlike(TensorId a, TensorId b) const {
        const Shape x = first_[a].type.sizes();
        const Shape y = second_[b].type.sizes();
        return !first_[a].type.dims || !second_[b].type.dims ||
               std::ranges::equal(x, y, [](int64_t p, int64_t q) { return p < 0 || q < 0 || p == q; });
    }

    void byStructure(const Engine& engine) {
        const Skeleton a(first_);
        const Skeleton b(second_);
        std::map<TensorId, TensorId> roots;  // the second's for the first's
        std::set<TensorId> taken;
        const auto join = [&](TensorId x, TensorId y) {
            if (roots.contains(x) || !taken.insert(y).second) return;
            roots[x] = y;
            pair(a.last[x], b.last[y], MatchedBy::Structure);
        };
        const Uses uses(second_);
        for (Match& match : matches_) {
            // A quantizer that leaves a Relu to the saturation may keep the name from before it.
            const TensorId root = b.root[match.second];
            if (b.last[root] != root || !roundingOf(second_, uses, match.second).quantizer) continue;
            if (const TensorId end = a.last[a.root[match.first]]; firstFree_.erase(end) > 0) match.first = end;
        }
        for (const Match& match : std::vector(matches_)) join(a.root[match.first], b.root[match.second]);
        for (const auto& [x, y] : {std::pair(first_.inputs(), second_.inputs()), {first_.outputs(), second_.outputs()}})
            for (size_t i = 0; i < x.size() && x.size() == y.size(); ++i) join(a.root[x[i]], b.root[y[i]]);

        using Signature = std::pair<std::string, std::vector<TensorId>>;
        const auto signatureOf = [](const Skeleton& side, NodeId id, const auto& translate) {
            Signature signature{side.model[id].op, {}};
            for (const TensorId input : side.model[id].inputs)
                if (input.valid() && !side.isConstant[input]) signature.second.push_back(translate(side.root[input]));
            if (side.model[id].isAny({"Add", "Mul"})) std::ranges::sort(signature.second);
            return signature;
        };
        std::map<Signature, std::vector<NodeId>> offers;
        for (const NodeId id : b.workers) offers[signatureOf(b, id, std::identity())].push_back(id);
        for (const NodeId id : a.workers) {
            if (roots.contains(first_[id].output())) continue;
            std::vector<NodeId>& alike =
                offers[signatureOf(a, id, [&](TensorId x) { return roots.contains(x) ? roots[x] : TensorId(); })];
            std::erase_if(alike, [&](NodeId other) { return taken.contains(second_[other].output()); });
            const NodeId twin = twinOf(id, alike, a, b, engine);
            for (size_t i = 0; twin.valid() && i < first_[id].outputs.size(); ++i)
                if (first_[id].output(i).valid() && second_[twin].output(i).valid())
                    join(first_[id].output(i), second_[twin].output(i));
        }
    }

    bool isDone() const { return firstFree_.empty(); }
    std::vector<Match> finish() {
        std::ranges::sort(matches_, {}, &Match::first);
        return std::move(matches_);
    }

private:
    void pair(TensorId a, TensorId b, MatchedBy by) {
        if (!firstFree_.contains(a) || !secondFree_.contains(b) || !areAlike(a, b)) return;
        firstFree_.erase(a);
        secondFree_.erase(b);
        matches_.push_back({a, b, by});
    }

    /// Siblings, such as attention's three projections, are told apart by their weights. Without any, by their order.
    NodeId twinOf(NodeId id, std::vector<NodeId> alike, const Skeleton& a, const Skeleton& b,
                  const Engine& engine) const {
        constexpr size_t kMostWeighed = 16;
        alike.resize(std::min(alike.size(), kMostWeighed));
        std::erase_if(alike, [&](NodeId other) { return !areAlike(first_[id].output(), second_[other].output()); });
        const TensorId weight = first_[id].input(1);
        if (alike.size() < 2 || !weight.valid() || !a.isConstant[weight] || !isFloat(first_.typeOf(weight)))
            return alike.empty() ? NodeId() : alike.front();
        const auto likeness = [&](NodeId other) {
            const TensorId theirs = second_[other].input(1);
            Difference difference;
            try {
                if (theirs.valid() && b.isConstant[theirs])
                    difference.add(evaluateConstants(first_, {weight}, engine)[0],
                                   evaluateConstants(second_, {theirs}, engine)[0]);
            } catch (const Error& error) {
                if (error.kind() == ErrorKind::Cancelled) throw;  // else it is a capture's graph, which has no weights
            }
            return difference.count > 0 ? difference.cosine() : 0;
        };
        return std::ranges::max(alike, {}, likeness);
    }

    const Model& first_;
    const Model& second_;
    std::set<TensorId> firstFree_, secondFree_;
    std::vector<Match> matches_;
};

/// The constant that each weighted node reads, by the root of the node's result.
std::map<TensorId, TensorId> weightsByResult(const Skeleton& side) {
    const IdVector<TensorId, bool> constant = constantTensors(side.model);
    std::map<TensorId, TensorId> weights;
    for (const NodeId id : side.workers) {
        const Node& node = side.model[id];
        const TensorId weight = isProduct(node) ? node.input(1) : TensorId();
        if (weight.valid() && constant[weight] && isFloat(side.model.typeOf(weight))) weights[node.output()] = weight;
    }
    return weights;
}

}  // namespace

std::vector<Match> matchActivations(const Model& first, const std::vector<TensorId>& firstCandidates,
                                    const Model& second, const std::vector<TensorId>& secondCandidates,
                                    const Engine& engine) {
    Matcher matcher(first, firstCandidates, second, secondCandidates);
    matcher.byName(MatchedBy::Name);
    if (!matcher.isDone()) matcher.byName(MatchedBy::Affix);
    if (!matcher.isDone()) matcher.byStructure(engine);
    return matcher.finish();
}

std::vector<Match> matchWeights(const Model& first, const Model& second, const std::vector<Match>& activations) {
    const Skeleton a(first);
    const Skeleton b(second);
    const auto theirs = weightsByResult(b);
    std::map<TensorId, TensorId> results;
    for (const Match& match : activations) results.emplace(a.root[match.first], b.root[match.second]);
    std::unordered_map<std::string, TensorId> named;
    for (const auto& [result, weight] : theirs) named.emplace(stemOf(second[b.root[weight]].name), weight);
    std::map<TensorId, Match> matches;
    for (const auto& [result, weight] : weightsByResult(a)) {
        const std::string& name = first[a.root[weight]].name;
        const auto byName = named.find(stemOf(name));
        const auto byResult = results.contains(result) ? theirs.find(results[result]) : theirs.end();
        if (byResult == theirs.end() && byName == named.end()) continue;
        const TensorId other = byResult != theirs.end() ? byResult->second : byName->second;
        const std::string& otherName = second[b.root[other]].name;
        matches.emplace(weight, Match{weight, other,
                                      otherName == name                   ? MatchedBy::Name
                                      : stemOf(otherName) == stemOf(name) ? MatchedBy::Affix
                                                                          : MatchedBy::Structure});
    }
    std::vector<Match> list;
    list.reserve(matches.size());
    for (const auto& [weight, match] : matches) list.push_back(match);
    return list;
}

}  // namespace ql
