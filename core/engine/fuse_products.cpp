#include <utility>

#include "core/engine/fusion.h"
#include "core/engine/linear.h"
#include "core/model/operators.h"

namespace ql {
namespace {

/// A Conv, MatMul or Gemm, and the bias, residual and clipping that can be fused after it.
struct Chain {
    std::vector<NodeId> nodes;  // in reverse order, ending with `product`
    NodeId product;
    TensorId bias, residual;
    Bounds bounds{-HUGE_VALF, HUGE_VALF};
};

bool isPlainProduct(const Node& node) {
    return isConvOrMatMul(node) && node.real("alpha", 1) == 1 && node.real("beta", 1) == 1;
}

/// Walks back from node `id`, through an optional clip, residual Add and bias Add, to a Conv, MatMul or Gemm. `back`
/// returns a tensor's producer if that node may be fused, and otherwise an invalid id.
template <class Back>
std::optional<Chain> chainTo(const FusionSite& site, NodeId id, bool withResidual, const Back& back) {
    const Model& model = site.model;
    Chain chain;
    const auto isAdd = [&](NodeId each) {
        return each.valid() && model[each].isAny({"Add", "Sum"}) && model[each].inputs.size() == 2;
    };
    const auto constantSide = [&](NodeId add) {
        return site.constant[model[add].input(1)] ? 1 : site.constant[model[add].input(0)] ? 0 : -1;
    };
    const auto beforeBias = [&](NodeId each) {
        return isAdd(each) && constantSide(each) >= 0 ? back(model[each].input(1 - constantSide(each))) : each;
    };
    const auto isProductNode = [&](NodeId each) { return each.valid() && isPlainProduct(model[each]); };
    if (!id.valid()) return std::nullopt;
    if (const auto bounds = clipBounds(model, model[id])) {
        chain.bounds = *bounds;
        chain.nodes.push_back(id);
        id = back(model[id].input(0));
    }
    if (withResidual && isAdd(id) && constantSide(id) < 0) {
        const NodeId left = back(model[id].input(0));
        const size_t side = isProductNode(beforeBias(left)) ? 0 : 1;
        chain.residual = model[id].input(1 - side);
        chain.nodes.push_back(id);
        id = back(model[id].input(side));
    }
    chain.product = beforeBias(id);
    if (!isProductNode(chain.product)) return std::nullopt;
    chain.bias = model[chain.product].input(2);
    if (chain.product != id) {
        if (chain.bias.valid()) return std::nullopt;
        chain.bias = model[id].input(constantSide(id));
        chain.nodes.push_back(id);
    }
    chain.nodes.push_back(chain.product);
    return chain;
}

enum Slot : uint8_t { kX, kW, kBias, kResidual, kXScale, kXZero, kWScale, kWZero, kScale, kZero };

Step stepOf(const Model& model, const Chain& chain) {
    const Node& product = model[chain.product];
    return {.subject = chain.product,
            .nodes = {chain.nodes.rbegin(), chain.nodes.rend()},
            .inputs = {product.input(0), product.input(1), chain.bias, chain.residual},
            .outputs = {model[chain.nodes.front()].output()}};
}

/// Whether the kernel can add the bias. A convolution's own bias is always a vector of channels. Any other bias is
/// broadcast, so its shape must give one value for each output channel.
bool biasFits(const Call& call, const Linear& linear) {
    if (!call.has(kBias)) return true;
    const bool isOwn = call.node.input(2).valid() && !call.node.is("Gemm");
    return call[kBias].type() == (isHalf(call[kX].type()) ? call[kX].type() : DType::Float32) &&
           (isOwn || linear.isChannelVector(call[kBias].shape()));
}

bool finish(Call& call, Linear& linear, Operands operands, Bounds bounds) {
    operands.bias = call.optional(kBias);
    operands.low = bounds.low;
    operands.high = bounds.high;
    const DType type = operands.x.type();
    const Tensor result = linear.run(std::move(operands));
    call.give(isHalf(type) ? result.to(type) : result);
    call.state.kernel = linear.kernel();
    return true;
}

bool isPerTensorQuantizer(const Model& model, const Node& node) {
    const Weight* scale = model.weightOf(node.input(1));
    return node.is("QuantizeLinear") && isByte(model.typeOf(node.output())) && scale != nullptr && scale->size() == 1 &&
           scale->type() == DType::Float32;
}

bool haveEqualParameters(const Model& model, const Node& a, const Node& b) {
    return std::ranges::all_of(std::array{1, 2}, [&](size_t i) {
        const Weight* first = model.weightOf(a.input(i));
        const Weight* second = model.weightOf(b.input(i));
        return a.input(i) == b.input(i) || (first != nullptr && second != nullptr && first->key() == second->key());
    });
}

}  // namespace

std::optional<Step> fuseIntegerProduct(const FusionSite& site, NodeId last) {
    const Model& model = site.model;
    const Node& end = model[last];
    const bool quantizes = isPerTensorQuantizer(model, end);
    const auto back = [&](TensorId tensor) { return site.exclusiveProducer(tensor); };
    std::optional<Chain> chain = chainTo(site, quantizes ? back(end.input(0)) : last, false, back);
    if (!chain) return std::nullopt;
    const NodeId xDequantizer = site.dequantizer(model[chain->product].input(0));
    const NodeId wDequantizer = site.dequantizer(model[chain->product].input(1));
    if (!xDequantizer.valid() || !wDequantizer.valid() || model[chain->product].is("ConvTranspose"))
        return std::nullopt;
    if (quantizes) chain->nodes.insert(chain->nodes.begin(), last);
    Step step = stepOf(model, *chain);
    step.nodes.insert(step.nodes.begin(), {xDequantizer, wDequantizer});
    const Node& x = model[xDequantizer];
    const Node& w = model[wDequantizer];
    step.inputs[kX] = x.input(0);
    step.inputs[kW] = w.input(0);
    step.inputs.insert(step.inputs.end(), {x.input(1), x.input(2), w.input(1), w.input(2)});
    if (quantizes) step.inputs.insert(step.inputs.end(), {end.input(1), end.input(2)});
    step.fused = [&w, bounds = chain->bounds,
                  result = quantizes ? model.typeOf(end.output()) : DType::Float32](Call& call) {
        auto& linear = call.cachedState<Linear>(call.node);
        linear.prepare(call[kX], call[kW]);
        Operands operands{
            .x = call[kX], .w = call[kW], .packer = call.runner.packerFor({w.input(0), w.input(2)}), .result = result};
        if (!biasFits(call, linear) ||
            (call[kWScale].size() != 1 && normalAxis(w.integer("axis", 1), call[kW].rank()) != linear.weightAxis()) ||
            !setIntegerParameters(linear, {call[kXScale], call.optional(kXZero), call[kWScale], call.optional(kWZero)},
                                  operands))
            return false;
        if (call.has(kScale)) operands.resultScale = call[kScale].item<float>();
        if (call.has(kZero)) operands.resultZero = call[kZero].item<int32_t>();
        return finish(call, linear, std::move(operands), bounds);
    };
    return step;
}

std::optional<Step> fuseFloatProduct(const FusionSite& site, NodeId last) {
    const Model& model = site.model;
    const auto chain = chainTo(site, last, true, [&](TensorId tensor) {
        return site.wanted[tensor] ? NodeId() : site.exclusiveProducer(tensor);
    });
    if (!chain || chain->product == last) return std::nullopt;
    const Node& product = model[chain->product];
    const DType type = model.typeOf(product.input(1));
    // In 16 bits each Add rounds its result, which a fused epilogue would not do. So only clipping is fused, since it
    // gives the same result before rounding as after.
    const bool onlyClips = chain->nodes.size() == 2 && clipBounds(model, model[last]);
    if (isHalf(type) ? site.isOnCpu || !onlyClips : type != DType::Float32 && type != DType::Undefined)
        return std::nullopt;
    if (site.dequantizer(product.input(0)).valid() && site.dequantizer(product.input(1)).valid()) return std::nullopt;
    Step step = stepOf(model, *chain);
    step.mayRunUnfused = true;
    step.hidesNan = clipBounds(model, model[last]).has_value();
    step.fused = [bounds = chain->bounds, wanted = isHalf(type) ? type : DType::Float32](Call& call) {
        auto& linear = call.cachedState<Linear>(call.node);
        linear.prepare(call[kX], call[kW]);
        if (call[kX].type() != wanted || !biasFits(call, linear) ||
            (call.has(kResidual) &&
             (call[kResidual].type() != DType::Float32 || call[kResidual].shape() != linear.resultShape())))
            return false;
        return finish(call, linear,
                      {.x = call[kX],
                       .w = call[kW],
                       .packer = call.runner.packerFor({call.node.input(1)}),
                       .residual = std::exchange(call.inputs[kResidual], {}),
                       .mayRound = true},
                      bounds);
    };
    return step;
}

std::optional<Step> fuseIntegerMovement(const FusionSite& site, NodeId last) {
    const Model& model = site.model;
    if (!isPerTensorQuantizer(model, model[last])) return std::nullopt;
    const NodeId mover = site.nativeProducer(model[last].input(0));
    if (!mover.valid() || !picksElements(model[mover]) || model[mover].outputs.size() != 1) return std::nullopt;
    const NodeId source = site.dequantizer(model[mover].input(0));
    if (!source.valid() || !haveEqualParameters(model, model[source], model[last]) ||
        model.typeOf(model[source].input(0)) != model.typeOf(model[last].output()) ||
        !(model[model[last].input(1)].weight->value().item<float>() > 0))
        return std::nullopt;
    Step step = stepFor(model, mover);
    step.nodes = {source, mover, last};
    step.inputs[0] = model[source].input(0);
    step.outputs = {model[last].output()};
    step.fused = [op = step.op](Call& call) {
        runOperator(*op, call);
        return true;
    };
    return step;
}

}  // namespace ql
