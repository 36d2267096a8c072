// GroupQueryAttention and RotaryEmbedding, the com.microsoft operators that onnxruntime-genai exports.
#include "core/engine/ops/heads.h"
#include "core/engine/registry.h"
#include "kernels/movement.h"
#include "kernels/rotation.h"
#include "kernels/rows.h"

namespace ql {
namespace {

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

/// The layout of GroupQueryAttention's KV cache. An ordinary cache holds every token. A sliding cache has a fixed
/// capacity, and when it is full it drops all the tokens that have left the window at once.
struct KvCache {
    int64_t capacity;    // the number of token rows in the present keys and values
    int64_t window = 0;  // 0 unless the cache is a sliding one

    /// Returns how many of the latest tokens the cache holds, starting at row 0, after `total` tokens have been added.
    int64_t rowsAfter(int64_t total) const {
        if (window == 0 || total <= capacity) return total;
        const int64_t dropped = capacity - window + 1;
        return total - dropped * ceilDiv(total - capacity, dropped);
    }
};

class GroupQueryAttention {
public:
    void run(Call& call) {
        const Node& node = call.node;
        const int64_t heads = node.need<int64_t>("num_heads");
        const int64_t kvHeads = node.need<int64_t>("kv_num_heads");
        require(kvHeads > 0 && heads > 0 && heads <= kMaxElements && heads % kvHeads == 0, "{} heads cannot share {}",
                heads, kvHeads);
        Tensor q = splitHeads(call[0], call.has(1) ? heads : heads + 2 * kvHeads);
        Tensor k = call.has(1) ? splitHeads(call[1], kvHeads) : narrow(q, 1, heads, kvHeads);
        const Tensor v = call.has(1) ? splitHeads(call[2], kvHeads) : narrow(q, 1, heads + kvHeads, kvHeads);
        q = narrow(q, 1, 0, heads);
        const int64_t tokens = q.dim(2);
        if (k.dim(2) != tokens) unsupported("there is a native kernel only for as many new keys as queries");
        require(q.type() == DType::Float32 && q.size() > 0 && k.shape() == Shape{q.dim(0), kvHeads, tokens, q.dim(3)} &&
                    v.shape() == k.shape(),
                "its query, key and value do not fit each other");
        const KvCache cache = cacheOf(call, k);
        const Shape pasts = pastLengths(call, cache, k);
        if (node.flag("do_rotary")) {
            const Rotation rotation{call[kCosines], call[kSines], node.flag("rotary_interleaved")};
            const Shape positions = positionsOf(call, pasts, tokens);
            q = rotation.apply(q, positions);
            k = rotation.apply(k, positions);
        }
        if (cache.window == 0 && cache.capacity == pastCapacity(call) + tokens &&
            std::ranges::count(pasts, pastCapacity(call)) == std::ssize(pasts))
            return appendAndAttend(call, q, {k, v});
        const Shape lengths = call[kLengths].values<int64_t>();
        std::array<std::vector<Tensor>, 3> results;
        for (int64_t b = 0; b < q.dim(0); ++b) {
            const int64_t pastRows = cache.rowsAfter(pasts[b]);
            // The padding at the end of a first prompt must not push real tokens out of a sliding cache.
            const int64_t added = cache.window > 0 ? std::clamp<int64_t>(lengths[b], -1, tokens - 1) + 1 : tokens;
            const int64_t kept = cache.rowsAfter(pasts[b] + added);
            std::array<Tensor, 2> seen{select(k, 0, b), select(v, 0, b)};
            for (size_t i = 0; i < seen.size(); ++i) {
                if (pastRows > 0)
                    seen[i] = concat({narrow(select(call[kPastKey + i], 0, b), 1, 0, pastRows), seen[i]}, 1);
                const Tensor unused =
                    Tensor::zeros(DType::Float32, {kvHeads, cache.capacity - kept, k.dim(3)}, k.device());
                results[1 + i].push_back(concat({narrow(seen[i], 1, pastRows + added - kept, kept), unused}, 1));
            }
            results[0].push_back(attend(node, select(q, 0, b), seen[0], seen[1]));
        }
        call.give(joinHeads(stack(results[0], 0)));
        for (const size_t i : {1, 2}) call.give(stack(results[i], 0), i);
    }

private:
    enum Input : uint8_t { kPastKey = 3, kPastValue, kLengths, kTotal, kCosines, kSines, kPositions };

    /// The usual case, in which every sequence fills its cache. The cache is then copied only once, and the whole batch
    /// attends in one go.
    void appendAndAttend(Call& call, const Tensor& q, std::array<Tensor, 2> seen) {
        const auto joined = [](const Tensor& x) { return x.reshaped({x.dim(0) * x.dim(1), x.dim(2), x.dim(3)}); };
        for (size_t i = 0; i < seen.size() && pastCapacity(call) > 0; ++i)
            seen[i] = concat({call[kPastKey + i].plain(), seen[i]}, 2);
        call.give(joinHeads(attend(call.node, joined(q), joined(seen[0]), joined(seen[1])).reshaped(q.shape())));
        for (const size_t i : {1, 2}) call.give(seen[i - 1], i);
    }

    static bool isFirstPrompt(const Call& call) { return call[kTotal].item<int64_t>() == call[0].dim(1); }
    static int64_t pastCapacity(const Call& call) {
        return call.has(kPastKey) && call[kPastKey].rank() == 4 ? call[kPastKey].dim(2) : 0;
    }

    static KvCache cacheOf(const Call& call, const Tensor& keys) {
        const int64_t room = pastCapacity(call);
        for (const size_t past : {kPastKey, kPastValue})
            require(!call.has(kPastKey) || call[past].shape() == Shape{keys.dim(0), keys.dim(1), room, keys.dim(3)},
                    "a past of {} does not fit keys of {}", call.optional(past).shape(), keys.shape());
        if (!call.node.flag("sliding_window_cache")) return {std::max(call[kTotal].item<int64_t>(), room)};
        const int64_t window = call.node.integer("local_window_size", -1);
        require(window > 0 && window <= room, "a sliding cache of {} cannot hold a window of {}",
                countText(room, "token"), window);
        return {room, window};
    }

    /// Returns the number of past tokens for each sequence of the batch. A first prompt has none, however it is padded.
    static Shape pastLengths(const Call& call, const KvCache& cache, const Tensor& keys) {
        const int64_t tokens = keys.dim(2);
        Shape pasts = call[kLengths].values<int64_t>();
        require(std::ssize(pasts) == keys.dim(0), "seqlens_k has not one length for each of the batch");
        for (int64_t& past : pasts) {
            past = isFirstPrompt(call) ? 0 : std::clamp<int64_t>(past, -1, kMaxElements) + 1 - tokens;
            require(past >= 0 && cache.rowsAfter(past) <= pastCapacity(call) &&
                        past + tokens <= call[kTotal].item<int64_t>(),
                    "its lengths do not fit a past of {} and {}; the attention mask must span both", pastCapacity(call),
                    countText(tokens, "new token"));
        }
        return pasts;
    }

    /// Returns each token's position for the rotary embedding. For a first prompt, ONNX Runtime reads only the first
    /// given position and counts up from it in every sequence, so this does the same.
    static Shape positionsOf(const Call& call, const Shape& pasts, int64_t tokens) {
        if (!call.has(kPositions)) return positionsFrom(pasts, tokens);
        Shape given = call[kPositions].values<int64_t>();
        if (given.empty() || !isFirstPrompt(call)) return given;
        return positionsFrom(Shape(pasts.size(), given[0]), tokens);
    }

    /// Computes causal attention for one sequence. Each tensor is [heads, tokens, size], and the queries belong to the
    /// last of the keys' tokens.
    Tensor attend(const Node& node, const Tensor& q, const Tensor& keys, const Tensor& values) {
        const int64_t tokens = q.dim(1);
        const int64_t length = keys.dim(1);
        const int64_t size = node.integer("local_window_size", -1);  // includes the query's own token
        const KeyWindow window{.firstQuery = length - tokens, .before = size > 0 ? size - 1 : -1, .after = 0};
        const double scale = node.real("scale", 0);
        Program program;
        Expr scores = load(program, products_.scores(q, keys)) *
                      (scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(q.dim(2))));
        if (const double cap = node.real("softcap", 0); cap > 0) scores = compute(Fn::Tanh, scores / cap) * cap;
        const Expr masked = where(window.hides(program, tokens, length), -HUGE_VAL, scores);
        return products_.mix(softmaxRows(evaluate(masked, DType::Float32), length, false), values);
    }

    HeadProducts products_;
};

}  // namespace

Operators genaiOperators() {
    return {
        {"com.microsoft.GroupQueryAttention", [](Call& call) { call.cachedState<GroupQueryAttention>().run(call); },
         kWidens},
        {"com.microsoft.RotaryEmbedding", rotaryEmbedding, kWidens},
    };
}

}  // namespace ql
