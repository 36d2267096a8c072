// The attention and the rotary embedding that onnxruntime-genai writes.
#include "core/engine/ops/linear.h"
#include "core/engine/registry.h"
#include "kernels/movement.h"
#include "kernels/rows.h"

namespace ql {
namespace {

/// [batch, tokens, heads × size] to [batch, heads, tokens, size].
Tensor splitHeads(const Tensor& x, int64_t heads) {
    require(x.rank() == 3 && heads > 0 && x.dim(2) > 0 && x.dim(2) % heads == 0, "{} heads do not fit shape {}", heads,
            x.shape());
    return transpose(x.reshaped({x.dim(0), x.dim(1), heads, x.dim(2) / heads}), {0, 2, 1, 3});
}

Tensor joinHeads(const Tensor& x) {
    return transpose(x, {0, 2, 1, 3}).reshaped({x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

struct Rotation {
    Tensor cosines, sines;  // [positions, pairs]
    bool isInterleaved;

    /// Of [batch, heads, tokens, size], with a position for each token of each batch.
    Tensor apply(const Tensor& x, const Shape& positions) const {
        const int64_t size = x.dim(3);
        const int64_t tokens = x.dim(2);
        require(x.type() == DType::Float32 && cosines.type() == x.type() && sines.type() == x.type() &&
                    cosines.rank() == 2 && sines.shape() == cosines.shape() && 2 * cosines.dim(1) <= size,
                "rotary tables of {} do not fit heads of {}", cosines.shape(), size);
        require(std::ssize(positions) == x.dim(0) * tokens, "{} positions do not fit shape {}", positions.size(),
                x.shape());
        const int64_t pairs = cosines.dim(1);
        Tensor result = x.clone();
        for (int64_t row = 0; row * size < x.size(); ++row) {
            const int64_t position = positions[row / (x.dim(1) * tokens) * tokens + row % tokens];
            require(position >= 0 && position < cosines.dim(0), "position {} is past the model's {}", position,
                    cosines.dim(0));
            float* values = result.data<float>() + row * size;
            for (int64_t i = 0; i < pairs; ++i) {
                float& a = values[isInterleaved ? 2 * i : i];
                float& b = values[isInterleaved ? 2 * i + 1 : pairs + i];
                const float cosine = cosines.data<float>()[position * pairs + i];
                const float sine = sines.data<float>()[position * pairs + i];
                std::tie(a, b) = std::pair(a * cosine - b * sine, b * cosine + a * sine);
            }
        }
        return result;
    }
};

Shape positionsFrom(const Shape& starts, int64_t tokens) {
    Shape positions;
    for (const int64_t start : starts)
        for (int64_t i = 0; i < tokens; ++i) positions.push_back(std::min(start, kMaxElements) + i);
    return positions;
}

void rotaryEmbedding(Call& call) {
    const Tensor& given = call[0];
    const int64_t heads = call.node.integer("num_heads", 0);
    require((given.rank() == 3 || given.rank() == 4) && call[2].rank() == 2 && call[2].dim(1) > 0,
            "rotary tables of {} do not fit shape {}", call[2].shape(), given.shape());
    const Tensor x = given.rank() == 4 ? given
                                       : splitHeads(given, call.node.integer("rotary_embedding_dim", 0) > 0
                                                               ? heads
                                                               : given.dim(2) / (2 * call[2].dim(1)));
    const int64_t rotated = call.node.integer("rotary_embedding_dim", 0);
    if (2 * call[2].dim(1) != (rotated > 0 ? rotated : x.dim(3)))
        unsupported("there is no native kernel for tables wider than what is rotated");
    const Shape positions = call[1].size() == 1 ? positionsFrom(Shape(x.dim(0), call[1].item<int64_t>()), x.dim(2))
                                                : call[1].values<int64_t>();
    const Tensor result = Rotation{call[2], call[3], call.node.flag("interleaved")}.apply(x, positions);
    call.give(given.rank() == 4 ? result : joinHeads(result));
}

class GroupQueryAttention {
public:
    void run(Call& call) {
        const Node& node = call.node;
        const int64_t heads = node.need<int64_t>("num_heads");
        const int64_t shared = node.need<int64_t>("kv_num_heads");
        require(shared > 0 && heads > 0 && heads <= kMaxElements && heads % shared == 0, "{} heads cannot share {}",
                heads, shared);
        Tensor q = splitHeads(call[0], call.has(1) ? heads : heads + 2 * shared);
        Tensor k = call.has(1) ? splitHeads(call[1], shared) : narrow(q, 1, heads, shared);
        const Tensor v = call.has(1) ? splitHeads(call[2], shared) : narrow(q, 1, heads + shared, shared);
        q = narrow(q, 1, 0, heads);
        const int64_t tokens = q.dim(2);
        require(q.type() == DType::Float32 && q.size() > 0 && k.shape() == Shape{q.dim(0), shared, tokens, q.dim(3)} &&
                    v.shape() == k.shape(),
                "its query, key and value do not fit each other");
        const Shape pasts = pastLengths(call, k);
        if (node.flag("do_rotary")) {
            const Rotation rotation{call[kCosines], call[kSines], node.flag("rotary_interleaved")};
            const Shape positions =
                call.has(kPositions) ? call[kPositions].values<int64_t>() : positionsFrom(pasts, tokens);
            q = rotation.apply(q, positions);
            k = rotation.apply(k, positions);
        }
        const int64_t length = std::max(call[kTotal].item<int64_t>(), call.has(kPastKey) ? call[kPastKey].dim(2) : 0);
        std::array<std::vector<Tensor>, 3> results;
        for (int64_t b = 0; b < q.dim(0); ++b) {
            std::array<Tensor, 2> seen{select(k, 0, b), select(v, 0, b)};
            for (size_t i = 0; i < seen.size(); ++i) {
                if (pasts[b] > 0)
                    seen[i] = concat({narrow(select(call[kPastKey + i], 0, b), 1, 0, pasts[b]), seen[i]}, 1);
                results[1 + i].push_back(
                    concat({seen[i], Tensor::zeros(DType::Float32, {shared, length - seen[i].dim(1), k.dim(3)})}, 1));
            }
            results[0].push_back(attend(node, select(q, 0, b), seen[0], seen[1]));
        }
        call.give(joinHeads(stack(results[0], 0)));
        for (const size_t i : {1, 2}) call.give(stack(results[i], 0), i);
    }

    static bool accepts(const Node& node) {
        return !node.input(kBias).valid() && node.inputs.size() <= kBias + 1 &&
               node.integer("smooth_softmax", 0) != 1 && !node.output(3).valid();
    }

private:
    enum Input : uint8_t { kPastKey = 3, kPastValue, kLengths, kTotal, kCosines, kSines, kPositions, kBias };

    /// For each of the batch. A first prompt has none, however it is padded.
    static Shape pastLengths(const Call& call, const Tensor& keys) {
        const int64_t tokens = keys.dim(2);
        const auto total = call[kTotal].item<int64_t>();
        const int64_t room = call.has(kPastKey) && call[kPastKey].rank() == 4 ? call[kPastKey].dim(2) : 0;
        for (const size_t past : {kPastKey, kPastValue})
            require(!call.has(kPastKey) || call[past].shape() == Shape{keys.dim(0), keys.dim(1), room, keys.dim(3)},
                    "a past of {} does not fit keys of {}", call.optional(past).shape(), keys.shape());
        Shape pasts = call[kLengths].values<int64_t>();
        require(std::ssize(pasts) == keys.dim(0), "seqlens_k has not one length for each of the batch");
        for (int64_t& past : pasts) {
            past = total == tokens ? 0 : std::clamp<int64_t>(past, -1, kMaxElements) + 1 - tokens;
            require(past >= 0 && past <= room && past + tokens <= total,
                    "its lengths do not fit a past of {} and {}; the attention mask must span both", room,
                    countText(tokens, "new token"));
        }
        return pasts;
    }

    /// Each is [heads, tokens, size]. The queries are the last of the keys' tokens.
    Tensor attend(const Node& node, const Tensor& q, const Tensor& keys, const Tensor& values) {
        const int64_t tokens = q.dim(1);
        const int64_t length = keys.dim(1);
        const int64_t window = node.integer("local_window_size", -1);
        const Tensor hidden = Tensor::zeros(DType::Bool, {tokens, length});
        for (int64_t i = 0; i < tokens; ++i)
            for (int64_t j = 0, own = length - tokens + i; j < length; ++j)
                hidden.data()[i * length + j] = j > own || (window > 0 && own - j >= window) ? 1 : 0;
        const Shape grouped{keys.dim(0), q.dim(0) / keys.dim(0) * tokens, q.dim(2)};
        const double scale = node.real("scale", 0);
        Program program;
        Expr scores =
            load(program, byKeys_.run({.x = q.reshaped(grouped), .w = keys}).reshaped({q.dim(0), tokens, length})) *
            (scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(q.dim(2))));
        if (const double cap = node.real("softcap", 0); cap > 0) scores = compute(Fn::Tanh, scores / cap) * cap;
        const Tensor shares =
            softmaxRows(evaluate(where(load(program, hidden), -HUGE_VAL, scores), DType::Float32), length, false);
        return byValues_.run({.x = shares.reshaped({grouped[0], grouped[1], length}), .w = values}).reshaped(q.shape());
    }

    Linear byKeys_{true}, byValues_{false};
};

}  // namespace

Operators attentionOperators() {
    return {
        {.name = "com.microsoft.GroupQueryAttention",
         .run = [](Call& call) { call.remembered<GroupQueryAttention>().run(call); },
         .traits = kWidens,
         .accepts = GroupQueryAttention::accepts},
        {.name = "com.microsoft.RotaryEmbedding",
         .run = rotaryEmbedding,
         .traits = kWidens,
         .accepts = [](const Node& node) { return !node.flag("is_packed_batching"); }},
    };
}

}  // namespace ql
