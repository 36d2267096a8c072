#include "core/model/fixed_noise.h"

#include <random>

#include "core/model/editor.h"
#include "core/model/topology.h"

namespace ql {
namespace {

constexpr int64_t kTableSize = 262'147;  // a prime, so that no row of a tensor repeats another

bool isInLoop(const Model& model, const Node& node) {
    for (NodeId owner = model[node.graph].owner; owner.valid(); owner = model[model[owner].graph].owner)
        if (model[owner].isAny({"Loop", "Scan"})) return true;
    return false;
}

Tensor makeNoiseTable(const Node& node, uint32_t seed, DType type) {
    std::mt19937 generator(seed);
    std::normal_distribution<float> normal;
    std::uniform_real_distribution<float> uniform;
    const bool isNormal = node.op.starts_with("RandomNormal");
    const float start = node.real(isNormal ? "mean" : "low", 0);
    const float spread = isNormal ? node.real("scale", 1) : node.real("high", 1) - start;
    const Tensor table(DType::Float32, {kTableSize});
    for (float& value : table.span<float>())
        value = start + spread * (isNormal ? normal(generator) : uniform(generator));
    return table.to(type);
}

/// Turns the random node into a Gather whose output element i is table[i % kTableSize].
void readFromTable(Editor& editor, NodeId id, uint32_t seed) {
    Model& model = editor.model();
    const Node node = model[id];
    const std::string name = model[node.output()].name + "_noise";
    const auto constant = [&](const Tensor& value) { return editor.addInitializer(node.graph, name, value); };
    const auto add = [&](const std::string& op, std::vector<TensorId> inputs) {
        const TensorId output = editor.addValue(node.graph, name, {DType::Int64});
        editor.addNode(op, std::move(inputs), output, id);
        return output;
    };
    const bool isLike = node.op.ends_with("Like");
    const TensorId shape = isLike ? add("Shape", {node.input(0)}) : constant(Tensor::of(node.integers("shape")));
    const TensorId size =
        isLike ? add("Size", {node.input(0)}) : constant(Tensor::scalar(elementCount(node.integers("shape"))));
    const TensorId flatIndices =
        add("Range", {constant(Tensor::scalar(int64_t{0})), size, constant(Tensor::scalar(int64_t{1}))});
    const TensorId indices = add("Reshape", {add("Mod", {flatIndices, constant(Tensor::scalar(kTableSize))}), shape});
    const TensorId table = constant(makeNoiseTable(node, seed, model.typeOf(node.output())));
    model[id].op = "Gather";
    model[id].inputs = {table, indices};
    model[id].attributes.clear();
}

}  // namespace

bool fixNoise(Model& model) {
    constexpr int kFirstOpsetWithRange = 11;
    const auto drawsNoise = [&](const Node& node) {
        return node.isAny({"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}) &&
               isFloat(model.typeOf(node.output())) && !isInLoop(model, node);
    };
    if (model.opset() < kFirstOpsetWithRange || std::ranges::none_of(model.nodes, drawsNoise)) return false;
    Editor editor(model);
    std::vector<NodeId> nodes = liveNodes(model);
    std::ranges::stable_sort(nodes, {}, [&](NodeId id) { return model[id].name; });  // an export may reorder the nodes
    for (uint32_t seed = 0; const NodeId id : nodes)
        if (drawsNoise(model[id])) readFromTable(editor, id, seed++);
    editor.sort();
    return true;
}

}  // namespace ql
