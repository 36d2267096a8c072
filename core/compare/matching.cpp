#include "core/compare/matching.h"

#include <unordered_map>
#include <unordered_set>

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
              "_dequantized", "_smoothed", "_folded", "_fp16", "_bf16", "_fp32"})
            if (name.ends_with(suffix) && name.size() > suffix.size()) name.remove_suffix(suffix.size());
    }
    return std::string(name);
}

MatchedBy matchedBy(const std::string& a, const std::string& b) {
    return a == b ? MatchedBy::Name : stemOf(a) == stemOf(b) ? MatchedBy::Affix : MatchedBy::Structure;
}

/// A model as its working nodes see it. Conversions are looked through, and so is what a quantizer may fold into the
/// node before or drop: a BatchNormalization, a Relu or a Clip that is its only reader.
struct Skeleton {
    explicit Skeleton(const Model& source)
        : model(source),
          uses(source),
          isConstant(shapeTensors(source)),
          root(source.values.size()),
          last(source.values.size()) {
        for (const TensorId id : model.values.ids()) root[id] = last[id] = id;
        for (const Value& value : model.values) stems.insert(stemOf(value.name));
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

    bool holds(const std::string& name) const { return stems.contains(stemOf(name)); }

    const Model& model;
    Uses uses;
    std::unordered_set<std::string> stems;
    IdVector<TensorId, bool> isConstant;
    IdVector<TensorId, TensorId>
        root;  // the working node's result, or the input or weight, that each tensor stands for
    IdVector<TensorId, TensorId> last;  // of a root: the end of what follows it
    std::vector<NodeId> workers;
};

/// Exporters number the tensors that have no name, and the numbers shift between exports.
bool isNumbered(const std::string& stem) {
    return !stem.empty() && stem.back() >= '0' && stem.back() <= '9' && stem.find('/') == std::string::npos;
}

class Matcher {
public:
    Matcher(const Model& first, const std::vector<TensorId>& firstCandidates, const Model& second,
            const std::vector<TensorId>& secondCandidates)
        : first_(first),
          second_(second),
          a_(first),
          b_(second),
          firstLabels_(tensorLabels(first)),
          secondLabels_(tensorLabels(second)),
          firstFree_(firstCandidates.begin(), firstCandidates.end()),
          secondFree_(secondCandidates.begin(), secondCandidates.end()) {}

    /// Whatever makes them: a user compares those in any case.
    void pairOutputs() {
        const std::vector<TensorId>& theirs = second_.outputs();
        std::vector<std::pair<TensorId, TensorId>> byPlace;
        for (size_t i = 0; const TensorId id : first_.outputs()) {
            const auto same =
                std::ranges::find(theirs, first_[id].name, [&](TensorId other) { return second_[other].name; });
            if (same != theirs.end()) pair(id, *same);
            if (theirs.size() == first_.outputs().size()) byPlace.emplace_back(id, theirs[i++]);
        }
        for (const auto& [mine, other] : byPlace) pair(mine, other);
    }

    void byName(bool ofNumbered) {
        for (const bool isExact : {true, false}) {
            std::unordered_map<std::string, TensorId> named;
            for (const TensorId id : secondFree_) {
                TensorId& chosen = named[isExact ? secondLabels_[id] : stemOf(secondLabels_[id])];
                if (!chosen.valid() || (isFloat(second_.typeOf(id)) && !isFloat(second_.typeOf(chosen)))) chosen = id;
            }
            for (const TensorId id : std::set(firstFree_)) {
                const std::string stem = stemOf(firstLabels_[id]);
                const auto found = named.find(isExact ? firstLabels_[id] : stem);
                if (found != named.end() && isNumbered(stem) == ofNumbered && areAlike(id, found->second))
                    pair(withDroppedClip(a_, id, b_, found->second), withDroppedClip(b_, found->second, a_, id));
            }
        }
    }

    void byStructure(const Engine& engine) {
        std::map<TensorId, TensorId> roots;  // the second's for the first's
        std::set<TensorId> taken;
        const auto join = [&](TensorId x, TensorId y) {
            if (roots.contains(x) || !taken.insert(y).second) return;
            roots[x] = y;
            if (areAlike(x, y)) pair(a_.last[x], b_.last[y]);
        };
        for (const Match& match : std::vector(matches_)) join(a_.root[match.first], b_.root[match.second]);
        const std::vector<TensorId> mine = first_.inputs();
        const std::vector<TensorId> theirs = second_.inputs();
        for (const TensorId id : mine)
            for (const TensorId other : theirs)
                if (first_[id].name == second_[other].name) join(id, other);
        for (size_t i = 0; i < mine.size() && mine.size() == theirs.size(); ++i) join(mine[i], theirs[i]);

        using Signature = std::pair<std::string, std::vector<TensorId>>;
        const auto signatureOf = [](const Skeleton& side, NodeId id, const auto& translate) {
            Signature signature{side.model[id].is("Sum") ? "Add" : side.model[id].op, {}};
            for (const TensorId input : side.model[id].inputs)
                if (input.valid() && !side.isConstant[input]) signature.second.push_back(translate(side.root[input]));
            if (side.model[id].isAny({"Add", "Sum", "Mul"})) std::ranges::sort(signature.second);
            return signature;
        };
        std::map<Signature, std::vector<NodeId>> offers;
        for (const NodeId id : b_.workers) offers[signatureOf(b_, id, std::identity())].push_back(id);
        for (const NodeId id : a_.workers) {
            if (roots.contains(first_[id].output())) continue;
            std::vector<NodeId>& alike =
                offers[signatureOf(a_, id, [&](TensorId x) { return roots.contains(x) ? roots[x] : TensorId(); })];
            std::erase_if(alike, [&](NodeId other) { return taken.contains(second_[other].output()); });
            const NodeId twin = twinOf(id, alike, engine);
            for (size_t i = 0; twin.valid() && i < first_[id].outputs.size(); ++i)
                if (first_[id].output(i).valid() && second_[twin].output(i).valid())
                    join(first_[id].output(i), second_[twin].output(i));
        }
        // A name that structure has given to another is chance.
        std::erase_if(firstFree_, [&](TensorId id) {
            const auto root = roots.find(a_.root[id]);
            return root != roots.end() &&
                   stemOf(secondLabels_[b_.last[root->second]]) != stemOf(firstLabels_[a_.last[root->first]]);
        });
    }

    bool isDone() const { return firstFree_.empty(); }
    std::vector<Match> finish() {
        std::ranges::sort(matches_, {}, &Match::first);
        return std::move(matches_);
    }

private:
    void pair(TensorId a, TensorId b) {
        if (!firstFree_.contains(a) || !secondFree_.contains(b)) return;
        firstFree_.erase(a);
        secondFree_.erase(b);
        matches_.push_back({a, b, matchedBy(firstLabels_[a], secondLabels_[b])});
    }

    /// Whether their shapes agree, and their makers could be one: the same operator, or on one side a product or
    /// another tool's fused operator, which may have taken in what follows it.
    bool areAlike(TensorId a, TensorId b) const {
        const auto agree = [](int64_t p, int64_t q) { return p < 0 || q < 0 || p == q; };
        if (first_[a].type.dims && second_[b].type.dims &&
            !std::ranges::equal(first_[a].type.sizes(), second_[b].type.sizes(), agree))
            return false;
        const NodeId x = first_[a_.root[a]].producer;
        const NodeId y = second_[b_.root[b]].producer;
        if (!x.valid() || !y.valid()) return true;
        const auto mayHold = [](const Node& whole, const Node& part) {
            return !whole.domain.empty() || whole.op.find(part.op) != std::string::npos ||
                   whole.isAny({"Gelu", "LayerNormalization", "HardSwish"}) ||
                   ((isConvOrMatMul(whole) || whole.op.starts_with("QLinear") ||
                     whole.isAny({"Sum", "Mul", "Reshape"})) &&
                    part.isAny({"Add", "Mul", "MatMul", "Gemm"}));
        };
        return mayHold(first_[x], second_[y]) || mayHold(second_[y], first_[x]);
    }

    /// A quantizer that leaves a Relu or a Clip to the saturation may keep the name from before it.
    static TensorId withDroppedClip(const Skeleton& side, TensorId id, const Skeleton& other, TensorId rounded) {
        const bool hasDropped = other.last[other.root[rounded]] == other.root[rounded] &&
                                roundingOf(other.model, other.uses, rounded).quantizer;
        const TensorId end = side.last[side.root[id]];
        return hasDropped && end != side.root[id] && side.model[side.model[end].producer].isAny({"Relu", "Clip"}) &&
                       !other.holds(side.model[end].name)
                   ? end
                   : id;
    }

    /// Siblings, such as attention's three projections, are told apart by their weights. Without any, by their names,
    /// or else by their order.
    NodeId twinOf(NodeId id, std::vector<NodeId> alike, const Engine& engine) const {
        constexpr size_t kMostWeighed = 16;
        std::ranges::stable_partition(alike, [&](NodeId other) {
            return stemOf(second_[second_[other].output()].name) == stemOf(first_[first_[id].output()].name);
        });
        alike.resize(std::min(alike.size(), kMostWeighed));
        std::erase_if(alike, [&](NodeId other) { return !areAlike(first_[id].output(), second_[other].output()); });
        const TensorId weight = first_[id].input(1);
        if (alike.size() < 2 || !weight.valid() || !a_.isConstant[weight] || !isFloat(first_.typeOf(weight)))
            return alike.empty() ? NodeId() : alike.front();
        const auto likeness = [&](NodeId other) {
            const TensorId theirs = second_[other].input(1);
            Difference difference;
            try {
                if (theirs.valid() && b_.isConstant[theirs])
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
    Skeleton a_, b_;
    IdVector<TensorId, std::string> firstLabels_, secondLabels_;
    std::set<TensorId> firstFree_, secondFree_;
    std::vector<Match> matches_;
};

/// The constant that each weighted node reads, by the root of the node's result.
std::map<TensorId, TensorId> weightsByResult(const Skeleton& side) {
    const IdVector<TensorId, bool> constant = constantTensors(side.model);
    std::map<TensorId, TensorId> weights;
    for (const NodeId id : side.workers) {
        const Node& node = side.model[id];
        const TensorId weight = isConvOrMatMul(node) ? node.input(1) : TensorId();
        if (weight.valid() && constant[weight] && isFloat(side.model.typeOf(weight))) weights[node.output()] = weight;
    }
    return weights;
}

}  // namespace

std::vector<Match> matchActivations(const Model& first, const std::vector<TensorId>& firstCandidates,
                                    const Model& second, const std::vector<TensorId>& secondCandidates,
                                    const Engine& engine) {
    Matcher matcher(first, firstCandidates, second, secondCandidates);
    matcher.pairOutputs();
    matcher.byName(false);
    if (!matcher.isDone()) matcher.byStructure(engine);
    matcher.byName(true);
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
        matches.emplace(weight, Match{weight, other, matchedBy(name, second[b.root[other]].name)});
    }
    std::vector<Match> list;
    list.reserve(matches.size());
    for (const auto& [weight, match] : matches) list.push_back(match);
    return list;
}

}  // namespace ql
