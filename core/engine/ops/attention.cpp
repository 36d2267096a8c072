// ONNX's Attention operator, as ONNX 1.24 defines it for opsets 23 to 25. Each stage rounds its result to the type of
// the queries, as the nodes of the operator's function body do.
#include "core/engine/ops/heads.h"
#include "core/engine/registry.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"
#include "kernels/rows.h"

namespace ql {
namespace {

enum Input : uint8_t { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues, kFilledKeys };
constexpr size_t kScoresOutput = 3;

/// The values of qk_matmul_output_mode, which chooses the stage whose scores become the last output.
enum Stage : uint8_t { kProduct, kCapped, kBiased, kProbabilities };

/// Returns an input with the shape [batch, heads, tokens, size], on the same device as the queries.
Tensor byHeads(const Call& call, size_t input) {
    const Tensor x = call[input].on(call[kQueries].device());
    require(isFloat(x.type()) && x.rank() == call[kQueries].rank() && (x.rank() == 3 || x.rank() == 4),
            "its queries, keys and values must be floats that all have 3 or 4 axes, but one is {} {}", x.type(),
            x.shape());
    return x.rank() == 4 ? x
                         : splitHeads(x, call.node.need<int64_t>(input == kQueries ? "q_num_heads" : "kv_num_heads"));
}

Tensor appendedToPast(const Call& call, size_t input, size_t past) {
    const Tensor added = byHeads(call, input);
    return call.has(past) ? concat({call[past].on(added.device()), added}, 2) : added;
}

/// Returns a bool mask of shape [batch or 1, 1, queries, keys]. It is true where is_causal, a sliding window or the KV
/// cache's padding hides the key. Returns an invalid tensor if the node uses none of these.
Tensor hiddenKeys(const Call& call, int64_t batch, int64_t queries, int64_t keys) {
    KeyWindow window{.firstQuery = call.has(kPastKeys) ? call[kPastKeys].dim(2) : 0,
                     .before = call.node.integer("left_window_size", -1),
                     .after = call.node.integer("right_window_size", -1)};
    require(window.before >= -1 && window.after >= -1, "a window's size must be at least 0, or -1 for no limit");
    if (call.node.flag("is_causal")) window.after = 0;
    if (!call.has(kFilledKeys))
        return window.before < 0 && window.after < 0 ? Tensor()
                                                     : window.hiddenKeys(queries, keys).reshaped({1, 1, queries, keys});
    require(!call.has(kPastKeys), "nonpad_kv_seqlen cannot be given together with a past");
    require(call[kFilledKeys].size() == batch, "nonpad_kv_seqlen has not one length for each of the batch");
    std::vector<Tensor> rows;
    for (const int64_t filled : call[kFilledKeys].on(nullptr).values<int64_t>()) {
        require(filled >= 0 && filled <= keys, "nonpad_kv_seqlen is {}, but there are {} keys", filled, keys);
        window.firstQuery = filled - queries;
        window.filled = filled;
        rows.push_back(window.hiddenKeys(queries, keys));
    }
    return stack(rows, 0).reshaped({batch, 1, queries, keys});
}

/// Converts attn_mask to a bias that is added to the scores. If the mask is shorter than the keys, the keys past its
/// end are hidden.
Tensor maskAsBias(const Tensor& mask, const Tensor& scores) {
    const int64_t keys = scores.dim(-1);
    require(mask.rank() > 0 && mask.rank() <= 4 && mask.dim(-1) <= keys, "a mask of {} does not fit scores of {}",
            mask.shape(), scores.shape());
    Program program;
    const Expr given = load(program, mask.on(scores.device()));
    Tensor bias = evaluate(mask.type() == DType::Bool ? where(given, 0, -HUGE_VAL) : given, scores.type());
    if (mask.dim(-1) == keys) return bias;
    Shape indices(keys, -1);
    for (int64_t key = 0; key < mask.dim(-1); ++key) indices[key] = key;
    return take(bias, bias.rank() - 1, indices, Tensor::scalar(-HUGE_VALF).to(bias.type()));
}

/// Combines attn_mask and hiddenKeys() into one bias for the scores. Returns an invalid tensor if there is neither.
Tensor biasOf(const Call& call, const Tensor& scores) {
    Tensor mask = call.has(kMask) ? maskAsBias(call[kMask], scores) : Tensor();
    require(!mask.valid() || broadcastShapes(mask.shape(), scores.shape()) == scores.shape(),
            "a mask of {} does not fit scores of {}", mask.shape(), scores.shape());
    const Tensor hidden = hiddenKeys(call, scores.dim(0), scores.dim(2), scores.dim(3));
    if (!hidden.valid()) return mask;
    Program program;
    const Expr isHidden = load(program, hidden.on(scores.device()));
    return evaluate(where(isHidden, -HUGE_VAL, mask.valid() ? load(program, mask) : Expr(0)), scores.type());
}

/// Applies the softmax to the scores. A query whose keys are all hidden by `bias` gets zeros instead of NaN.
Tensor probabilitiesOf(const Node& node, const Tensor& scores, const Tensor& bias) {
    const DType precision = dtypeFromCode(node.integer("softmax_precision", static_cast<int64_t>(scores.type())));
    Tensor probabilities =
        softmaxRows(scores.to(precision).to(isHalf(precision) ? DType::Float32 : precision), scores.dim(-1), false)
            .to(precision)
            .to(scores.type());
    if (!bias.valid()) return probabilities;
    std::vector<bool> lastAxis(bias.rank());
    lastAxis.back() = true;
    const Tensor greatest = reduce(isHalf(bias.type()) ? bias.to(DType::Float32) : bias, lastAxis, Reduction::Max);
    Program program;
    return evaluate(where(compute(Fn::Equal, load(program, greatest), -HUGE_VAL), 0, load(program, probabilities)),
                    probabilities.type());
}

Tensor times(const Tensor& x, double factor) {
    Program program;
    return evaluate(load(program, x) * Tensor::scalar(factor).to(x.type()).item<double>(), x.type());
}

Tensor softCapped(const Tensor& scores, double cap) {
    if (cap <= 0) return scores;
    Program program;
    return evaluate(compute(Fn::Tanh, load(program, scores) / cap) * cap, scores.type());
}

void attention(Call& call) {
    const Node& node = call.node;
    require(call.has(kPastKeys) == call.has(kPastValues), "past_key and past_value must be given together");
    const Tensor q = byHeads(call, kQueries);
    const Tensor k = appendedToPast(call, kKeys, kPastKeys);
    const Tensor v = appendedToPast(call, kValues, kPastValues);
    require(k.dim(0) == q.dim(0) && k.dim(1) > 0 && q.dim(1) % k.dim(1) == 0 && k.dim(3) == q.dim(3) &&
                std::equal(k.shape().begin(), k.shape().end() - 1, v.shape().begin()),
            "queries of {}, keys of {} and values of {} do not fit each other", q.shape(), k.shape(), v.shape());
    if (q.size() == 0 || v.size() == 0) unsupported("there is no native kernel for empty queries or values");
    call.give(k, 1);
    call.give(v, 2);

    auto& products = call.cachedState<HeadProducts>();
    const auto* scale = node.get<float>("scale");
    // Queries and keys are each multiplied by the scale's square root, so that their product does not overflow in 16
    // bits.
    const double root = std::sqrt(scale != nullptr ? *scale : 1 / std::sqrt(static_cast<double>(q.dim(3))));
    Tensor scores;
    const auto advance = [&](Stage stage, Tensor value) {
        scores = std::move(value);
        if (node.integer("qk_matmul_output_mode", kProduct) == stage && call.wants(kScoresOutput))
            call.give(scores, kScoresOutput);
    };
    advance(kProduct, products.scores(times(q, root), times(k, root)));
    advance(kCapped, softCapped(scores, node.real("softcap", 0)));
    const Tensor bias = biasOf(call, scores);
    advance(kBiased, bias.valid() ? compute(Fn::Add, scores, bias) : scores);
    advance(kProbabilities, probabilitiesOf(node, scores, bias));
    const Tensor mixed = products.mix(scores, v.to(q.type()));
    call.give(call[kQueries].rank() == 4 ? mixed : joinHeads(mixed));
}

}  // namespace

Operators attentionOperators() { return {{"Attention", attention}}; }

}  // namespace ql
