#include "core/quant/plan/draft.h"

#include "core/model/prefixes.h"
#include "core/quant/graph/canonical.h"
#include "core/task/roles.h"
#include "kernels/movement.h"

namespace ql {
namespace {

/// Resolves BlockInput::Auto for this model. A language model without a key-value cache processes its whole text in
/// every run, and for that many rows the float kernel is faster than the int8 one.
BlockInput blockInputFor(const Model& source, const Recipe& recipe) {
    if (recipe.blockInput != BlockInput::Auto || !recipe.mentions(Precision::W4)) return recipe.blockInput;
    const Roles roles(source);
    const bool predictsTokens =
        roles.logits && source[source.outputs()[*roles.logits]].type.sizes().back() == roles.vocabulary;
    return predictsTokens && !roles.hasCache() ? BlockInput::Float : BlockInput::Int8;
}

/// Returns the source with the recipe's prefix stripped, and sets `plan.model` to the canonical graph of that model.
Model prepareGraphs(Plan& plan) {
    Model stripped = *plan.source;
    if (!plan.recipe.stripPrefix.empty()) plan.renamed = stripPrefix(stripped, plan.recipe.stripPrefix);
    plan.model = canonicalOf(stripped);
    return stripped;
}

}  // namespace

Draft::Draft(const ModelPtr& source, const Recipe& recipe, const Records* calibration, const Engine& runner)
    : plan{.source = source, .recipe = recipe},
      original(prepareGraphs(plan)),
      records(calibration),
      engine(runner),
      groups(model),
      blockInput_(blockInputFor(*source, recipe)) {
    for (const TensorId id : source->values.ids()) plan.carriers.add(id);
    plan.foldedInto.resize(source->values.size());
}

bool Draft::roundsBlockInput(int bits) const {
    return target().blocks.canRoundInput && (blockInput_ != BlockInput::Float || bits > 4);
}

Precision Draft::precisionOf(NodeId id) const {
    if (!plan.decisions.has(id)) id = model[id].origin;
    return isIntegerLstm(id) ? Precision::Fp32 : plan.decisions[id].precision;
}

bool Draft::isIntegerLstm(NodeId id) const {
    return plan.decisions.has(id) && hasIntegerWeights(plan.decisions[id].precision) && model[id].op.ends_with("LSTM");
}

WeightPtr Draft::derive(const Key& key, const std::function<Tensor()>& make) const {
    return std::make_shared<Weight>(engine.store->get(key, make), key);
}

WeightPtr Draft::transposed(const WeightPtr& matrix) const {
    return std::make_shared<const Weight>(matrix, [matrix, store = engine.store] {
        const auto make = [&] { return transpose(matrix->value(), {1, 0}); };
        return matrix->isDroppable() ? make() : store->get(matrix->key().with("transposed"), make);
    });
}

const Quantizer* Draft::quantizerFor(NodeId reader, TensorId id) const {
    const auto second = secondQuantizers.find({id, configOf(precisionOf(reader)).activations.type});
    if (second != secondQuantizers.end()) return &second->second;
    const auto first = plan.quantizers.find(id);
    return first != plan.quantizers.end() ? &first->second : nullptr;
}

bool Draft::isQuantizedByProducer(TensorId id) const {
    const NodeId producer = model[id].producer;
    return producer.valid() && groups.head.has(producer) && plan.quantizers.contains(id) &&
           target().quantizesResult(model, model[groups.head[producer]], precisionOf(producer));
}

std::vector<size_t> Draft::roundedInputs(NodeId head) const {
    std::vector<size_t> slots = quantizedInputs(model, model[head]);
    if (const auto branch = groups.mainBranches.find(head);
        target().quantizesOnlySkips && branch != groups.mainBranches.end())
        std::erase(slots, branch->second);
    return slots;
}

void Draft::overrule(NodeId id, Precision precision, const std::string& note) {
    for (const NodeId member : groups.of(id)) {
        plan.decisions[member].precision = precision == Precision::Fp32 ? plan.decisions[member].source : precision;
        plan.decisions[member].note = note;
    }
}

TensorId Draft::addWeight(const std::string& name, const WeightPtr& weight, GraphId graph) {
    TensorId& id = addedWeights_[{weight->key(), graph}];
    if (!id.valid()) id = editor().addInitializer(graph, name, weight);
    return id;
}

}  // namespace ql
