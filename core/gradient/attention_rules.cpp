// The gradients of GroupQueryAttention and RotaryEmbedding, which onnxruntime-genai exports.
#include <cmath>
#include <ranges>

#include "core/engine/ops/heads.h"
#include "core/gradient/rules.h"

namespace ql {
namespace {

enum Input : uint8_t { kLengths = 5, kTotal, kCosines, kSines, kPositions };

Wire rotated(const Node& rotary, const Wire& x, const Wire& positions, const Wire& cosines, const Wire& sines) {
    return x.graph->addLike(rotary, {x.id, positions.id, cosines.id, sines.id},
                            {ValueType::of(DType::Float32, x.shape())})[0];
}

/// The gradient of a rotation is the rotation by the opposite angle.
void rotaryEmbedding(Adjoint& a) { a.give(0, rotated(a.node(), a.g(), a.x(1), a.x(2), -a.x(3))); }

/// The sizes of one GroupQueryAttention, and the layouts between which its gradient moves.
struct Heads {
    explicit Heads(Adjoint& a)
        : batch(a.shapeOfY()[0]),
          tokens(a.shapeOfY()[1]),
          total(a.valueOf(kTotal).item<int64_t>()),
          queries(a.node().need<int64_t>("num_heads")),
          keys(a.node().need<int64_t>("kv_num_heads")),
          size(a.shapeOfY()[2] / queries) {}

    /// From [batch, tokens, heads × size] to [batch, heads, tokens, size], and back.
    Wire split(const Wire& x) const {
        return transposed(reshaped(x, {batch, tokens, x.shape()[2] / size, size}), {0, 2, 1, 3});
    }
    Wire join(const Wire& x) const {
        return reshaped(transposed(x, {0, 2, 1, 3}), {batch, tokens, x.shape()[1] * size});
    }
    /// Stacks the tokens of the query heads that share one head of keys.
    Wire grouped(const Wire& x) const { return reshaped(x, {batch, keys, queries / keys * tokens, x.shape()[3]}); }
    Wire ungrouped(const Wire& x) const { return reshaped(x, {batch, queries, tokens, x.shape()[3]}); }

    int64_t batch, tokens, total, queries, keys, size;
};

void requirePlainCache(Adjoint& a, const Heads& heads) {
    const Node& node = a.node();
    const Shape lengths = a.valueOf(kLengths).values<int64_t>();
    const bool isEven = heads.total == heads.tokens || std::ranges::count(lengths, heads.total - 1) == heads.batch;
    // onnxruntime-genai's builder lists the optional inputs that it leaves out, under empty names.
    const bool hasExtras = std::ranges::any_of(node.inputs | std::views::drop(kPositions), &TensorId::valid);
    if (!isEven || node.flag("sliding_window_cache") || hasExtras || a.g(1).valid() || a.g(2).valid())
        unsupported("this form of GroupQueryAttention has no rule");
}

void groupQueryAttention(Adjoint& a) {
    const Node& node = a.node();
    GraphWriter& graph = a.graph();
    const Heads heads(a);
    requirePlainCache(a, heads);
    const int64_t past = heads.total - heads.tokens;
    const auto turned = [&](const Wire& x, bool isBack) {
        if (!node.flag("do_rotary")) return x;
        const Node rotary{.op = "RotaryEmbedding",
                          .domain = node.domain,
                          .opset = node.opset,
                          .attributes = {{"interleaved", node.integer("rotary_interleaved", 0)},
                                         {"num_heads", x.shape()[1]},
                                         {"rotary_embedding_dim", 2 * a.shapeOfX(kCosines)[1]}}};
        const auto table = [&](size_t input) { return narrowed(a.x(input), 0, 0, heads.total); };
        return rotated(rotary, x, graph.integers({past}), table(kCosines), isBack ? -table(kSines) : table(kSines));
    };
    // The present keys and values are those that the queries saw, already rotated.
    const Wire q = heads.grouped(turned(heads.split(narrowed(a.x(), 2, 0, heads.queries * heads.size)), false));
    const Wire k = narrowed(a.y(1), 2, 0, heads.total);
    const Wire v = narrowed(a.y(2), 2, 0, heads.total);

    const int64_t width = node.integer("local_window_size", -1);
    const KeyWindow window{.firstQuery = past, .before = width > 0 ? width - 1 : -1, .after = 0};
    const double scale =
        node.real("scale", 0) != 0 ? node.real("scale", 0) : 1 / std::sqrt(static_cast<double>(heads.size));
    const double cap = node.real("softcap", 0);
    const Wire plain = heads.ungrouped(product(q, transposed(k))) * scale;
    const Wire bent = cap > 0 ? elementwise("Tanh", {plain / cap}) : Wire();
    const Wire masked =
        where(graph.constant(window.hiddenKeys(heads.tokens, heads.total)), -HUGE_VAL, cap > 0 ? bent * cap : plain);
    const Wire probabilities = graph.add("Softmax", {masked}, masked.shape());

    const Wire g = heads.grouped(heads.split(a.g()));
    const Wire ofMasked = throughSoftmax(heads.ungrouped(product(g, transposed(v))), probabilities,
                                         {heads.batch, heads.queries, heads.tokens, 1});
    const Wire ofScores = heads.grouped(cap > 0 ? ofMasked * (1 - bent * bent) * scale : ofMasked * scale);
    const auto ofNewTokens = [&](const Wire& left, const Wire& right) {
        return narrowed(transposed(product(transposed(right), left)), 2, past, heads.tokens);
    };
    const std::vector parts{heads.join(turned(heads.ungrouped(product(ofScores, k)), true)),
                            heads.join(turned(ofNewTokens(ofScores, q), true)),
                            heads.join(ofNewTokens(heads.grouped(probabilities), g))};
    if (!a.has(1)) return a.give(0, joined(parts, 2));
    for (size_t i = 0; i < parts.size(); ++i)
        if (a.wants(i)) a.give(i, parts[i]);
}

}  // namespace

GradientRules attentionRules() {
    return {{"com.microsoft.GroupQueryAttention", Reads::Everything, groupQueryAttention},
            {"com.microsoft.RotaryEmbedding", Reads::Nothing, rotaryEmbedding}};
}

}  // namespace ql
