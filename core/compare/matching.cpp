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

/// Returns a tensor's name without the prefixes that wrapper modules add and the suffixes that quantizers add.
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

/// A simplified view of a model, for matching by structure. It looks through conversions (Q, DQ, Cast, Identity). It
/// also looks through a BatchNormalization, Relu or Clip that is the only reader of its input, since a quantizer may
/// fold such a node into the one before, or drop it. The other nodes that compute activations are the `computeNodes`.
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
            if (!converts && !follows && !isConstant[node.output()]) computeNodes.push_back(id);
        }
    }

    bool hasStem(const std::string& name) const { return stems.contains(stemOf(name)); }

    const Model& model;
    Uses uses;
    std::unordered_set<std::string> stems;
    IdVector<TensorId, bool> isConstant;
    /// For each tensor, the compute node's output, graph input or weight that the tensor stands for.
    IdVector<TensorId, TensorId> root;
    IdVector<TensorId, TensorId> last;  // for a root: the output of the last foldable node after it, or the root itself
    std::vector<NodeId> computeNodes;
};

/// Whether a name looks automatically numbered. Exporters number the tensors that have no name, and the numbers shift
/// between exports.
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

    /// Pairs the graph outputs by name, and the remaining ones by position if both models have equally many. Their
    /// producers do not matter, since a user always wants the outputs compared.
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

    /// Pairs tensors by exact name, and then by stem. `ofNumbered` selects only the numbered names, or only the others.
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

    /// Walks the first model in topological order, and pairs each node with a node of the second model that applies the
    /// same operator to corresponding inputs.
    void byStructure(const Engine& engine) {
        std::map<TensorId, TensorId> roots;  // maps each root of the first model to that of the second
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
        for (const NodeId id : b_.computeNodes) offers[signatureOf(b_, id, std::identity())].push_back(id);
        for (const NodeId id : a_.computeNodes) {
            if (roots.contains(first_[id].output())) continue;
            std::vector<NodeId>& alike =
                offers[signatureOf(a_, id, [&](TensorId x) { return roots.contains(x) ? roots[x] : TensorId(); })];
            std::erase_if(alike, [&](NodeId other) { return taken.contains(second_[other].output()); });
            const NodeId counterpart = counterpartOf(id, alike, engine);
            for (size_t i = 0; counterpart.valid() && i < first_[id].outputs.size(); ++i)
                if (first_[id].output(i).valid() && second_[counterpart].output(i).valid())
                    join(first_[id].output(i), second_[counterpart].output(i));
        }
        // If structure has linked a tensor to one of another name, an equal name elsewhere would be a coincidence. Keep
        // such tensors from being matched by name later.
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

    /// Whether two tensors could correspond: their shapes agree, and their producers are compatible. Producers are
    /// compatible if they are the same operator, or if one is a Conv, a MatMul or a fused operator that may have
    /// absorbed the other.
    bool areAlike(TensorId a, TensorId b) const {
        const auto agree = [](int64_t p, int64_t q) { return p < 0 || q < 0 || p == q; };
        if (first_[a].type.dims && second_[b].type.dims &&
            !std::ranges::equal(first_[a].type.sizes(), second_[b].type.sizes(), agree))
            return false;
        const NodeId x = first_[a_.root[a]].producer;
        const NodeId y = second_[b_.root[b]].producer;
        if (!x.valid() || !y.valid()) return true;
        const auto mayAbsorb = [](const Node& whole, const Node& part) {
            return !whole.domain.empty() || whole.op.find(part.op) != std::string::npos ||
                   whole.isAny({"Gelu", "LayerNormalization", "HardSwish"}) ||
                   ((isConvOrMatMul(whole) || whole.op.starts_with("QLinear") ||
                     whole.isAny({"Sum", "Mul", "Reshape"})) &&
                    part.isAny({"Add", "Mul", "MatMul", "Gemm"}));
        };
        return mayAbsorb(first_[x], second_[y]) || mayAbsorb(second_[y], first_[x]);
    }

    /// Returns the output of the Relu or Clip that follows `id`, if the other model has dropped that node; else returns
    /// `id`. A quantizer that leaves the clipping to Q's saturation may keep the name of the tensor before the dropped
    /// node, although its tensor `rounded` holds the values after it.
    static TensorId withDroppedClip(const Skeleton& side, TensorId id, const Skeleton& other, TensorId rounded) {
        const bool hasDropped = other.last[other.root[rounded]] == other.root[rounded] &&
                                roundingOf(other.model, other.uses, rounded).quantizer;
        const TensorId end = side.last[side.root[id]];
        return hasDropped && end != side.root[id] && side.model[side.model[end].producer].isAny({"Relu", "Clip"}) &&
                       !other.hasStem(side.model[end].name)
                   ? end
                   : id;
    }

    /// Chooses the counterpart of node `id` among the second model's nodes `alike`, or returns an invalid id. Siblings,
    /// such as attention's three projections, are told apart by the cosine similarity of their weights. Nodes without
    /// weights are told apart by their names, or else by their order.
    NodeId counterpartOf(NodeId id, std::vector<NodeId> alike, const Engine& engine) const {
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
                if (error.kind() == ErrorKind::Cancelled) throw;  // a capture's graph has no weights to evaluate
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

/// Maps the output of each Conv or MatMul to its weight, if that is a float constant.
std::map<TensorId, TensorId> weightsByResult(const Skeleton& side) {
    const IdVector<TensorId, bool> constant = constantTensors(side.model);
    std::map<TensorId, TensorId> weights;
    for (const NodeId id : side.computeNodes) {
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
