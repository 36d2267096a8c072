#include "core/task/token_feed.h"

#include <numeric>

#include "core/model/sliding_caches.h"
#include "core/support/names.h"
#include "core/task/side_files.h"
#include "kernels/movement.h"

namespace ql {
namespace {

/// Returns the attention head size from the model's side files, or -1 if they do not give it. It is needed for a KV
/// cache whose last dimension is symbolic.
int64_t headSizeOf(const Model& model) {
    for (const Shape& given :
         {configuredNumbers(model, "genai_config.json", {"/model/decoder/head_size"}),
          configuredNumbers(model, "config.json", {"/head_dim", "/text_config/head_dim", "/d_kv"})})
        if (!given.empty()) return given[0];
    const Shape width = configuredNumbers(model, "config.json", {"/hidden_size", "/n_embd"});
    const Shape heads = configuredNumbers(model, "config.json", {"/num_attention_heads", "/n_head"});
    return width.empty() || heads.empty() || heads[0] <= 0 ? -1 : width[0] / heads[0];
}

Tensor emptyPast(const Model& model, const Value& input, int64_t batch, int64_t window, int64_t& headSize) {
    Shape shape = input.type.sizes();
    int64_t& rows = shape[shape.size() == 5 ? 1 : 0];  // the batch axis; rank 5 stacks keys and values on axis 0
    if (rows < 0) rows = batch;
    if (!isFixedState(input)) {
        shape[shape.size() - 2] = std::max<int64_t>({shape[shape.size() - 2], window, 0});
        if (shape.back() < 0) shape.back() = headSize = headSize < 0 ? headSizeOf(model) : headSize;
    }
    require(std::ranges::min(shape) >= 0,
            "no empty cache can be made for input '{}', which is {}; put the model's config.json beside it, or the "
            "cache into the samples",
            input.name, input.type.describe());
    return Tensor::zeros(input.type.element, shape);
}

/// Returns the number of past tokens in the feed's KV cache. Caches of a dynamic length give it; those of a fixed
/// length count only if there are no others. The longest cache counts, since a layer with a sliding window keeps fewer
/// tokens.
int64_t pastLength(const Model& model, const Roles& roles, const Feed& feed) {
    const std::vector<TensorId> ids = model.inputs();
    std::optional<int64_t> open;
    int64_t fixed = 0;
    for (size_t i = 0; i < feed.size(); ++i) {
        const Value& input = model[ids[i]];
        if (roles.inputs[i] != Role::Past || isFixedState(input) || isCrossAttentionCache(input) || feed[i].rank() < 2)
            continue;
        if (input.type.sizes()[input.type.rank() - 2] < 0) {
            open = std::max(open.value_or(0), feed[i].dim(-2));
        } else {
            fixed = std::max(fixed, feed[i].dim(-2));
        }
    }
    return open.value_or(fixed);
}

/// Returns the position ids, as [batch, tokens], of the last `tokens` columns of an attention mask. A token's position
/// is the number of unmasked tokens before it, and padding gets 0.
Tensor positionsAlong(const Tensor& mask, int64_t tokens) {
    require(mask.rank() == 2 && mask.dim(1) >= tokens, "a mask of {} does not span {}", mask.shape(),
            countText(tokens, "token"));
    Shape positions = mask.values<int64_t>();
    for (int64_t i = 0, before = 0; i < mask.size(); ++i) {
        if (i % mask.dim(1) == 0) before = 0;
        positions[i] = positions[i] != 0 ? before++ : 0;
    }
    return narrow(Tensor::of(positions, mask.shape()), 1, mask.dim(1) - tokens, tokens);
}

/// Brings positions of [batch, tokens] into the input's shape. An input of one axis takes the tokens' slots in a cache
/// of `length` tokens. One of three axes is for time, height and width, in all of which text has the same position.
Tensor positionsFor(const ValueType& input, const Tensor& positions, int64_t length) {
    const int64_t tokens = positions.dim(1);
    if (input.rank() == 3)
        return broadcastTo(positions, {std::max<int64_t>(input.sizes()[0], 1), positions.dim(0), tokens});
    if (input.rank() != 1) return positions;
    Shape slots(tokens);
    std::iota(slots.begin(), slots.end(), length - tokens);
    return Tensor::of(slots);
}

}  // namespace

bool isFixedState(const Value& past) {
    const std::string name = lowerCase(past.name);
    return std::ranges::any_of(std::array{"conv", "ssm", "recurrent"},
                               [&](const char* word) { return name.find(word) != std::string::npos; });
}

bool isCrossAttentionCache(const Value& past) {
    return past.name.find(".encoder.") != std::string::npos || past.name.find("cross") != std::string::npos;
}

bool growsWithText(const Value& input, Role role) {
    const Shape sizes = input.type.sizes();
    if (role == Role::Past) return isFixedState(input) || sizes[sizes.size() - 2] < 0;
    return role != Role::Tokens || sizes.size() != 2 || (sizes[0] <= 1 && sizes[1] < 0);
}

bool isSupplied(const Roles& roles, size_t input) {
    const Role role = roles.inputs[input];
    if (!roles.sequence()) return false;
    return role == Role::Mask ? roles.hasCache() || roles.find(Role::Positions)
                              : role == Role::Positions || role >= Role::Past;
}

Feed completeFeed(const Model& model, const Roles& roles, Feed feed) {
    const std::optional<size_t> tokens = roles.sequence();
    if (!tokens || std::ranges::all_of(feed, &Tensor::valid)) return feed;
    Shape shape = feed[*tokens].shape();
    if (roles.inputs[*tokens] == Role::Embeddings && shape.size() == 3) shape.pop_back();
    require(shape.size() == 2, "the tokens have shape {}, not [batch, tokens]", shape);
    const std::vector<TensorId> ids = model.inputs();
    const bool hasPast = pastLength(model, roles, feed) > 0;
    const std::optional<size_t> given = roles.find(Role::Mask);
    std::map<TensorId, int64_t> windows = slidingCachesOf(model);
    const bool slides = !windows.empty();
    require(!slides || !hasPast || !given || feed[*given].valid(),
            "a sliding cache does not tell how many tokens came before; give the attention mask with it");
    int64_t headSize = -1;
    for (size_t i = 0; i < feed.size(); ++i)
        if (roles.inputs[i] == Role::Past && !feed[i].valid())
            feed[i] = emptyPast(model, model[ids[i]], shape[0], windows[ids[i]], headSize);
    // A cache of a fixed length that holds nothing yet is masked out.
    const int64_t past = slides ? 0 : pastLength(model, roles, feed);
    const auto filled = [](int64_t value, const Shape& sizes) { return broadcastTo(Tensor::scalar(value), sizes); };
    const Tensor mask = given && feed[*given].valid()
                            ? feed[*given]
                            : concat({filled(hasPast ? 1 : 0, {shape[0], past}), filled(1, shape)}, 1);
    for (size_t i = 0; i < feed.size(); ++i) {
        if (feed[i].valid() || roles.inputs[i] == Role::Other) continue;
        const ValueType& type = model[ids[i]].type;
        const Role role = roles.inputs[i];
        feed[i] = (role == Role::Mask        ? mask
                   : role == Role::Positions ? positionsFor(type, positionsAlong(mask, shape[1]), mask.dim(1))
                   : role == Role::TokenTypes
                       ? filled(0, shape)
                       : filled(role == Role::UsesCache && hasPast ? 1 : 0, Shape(std::max(type.rank(), 0), 1)))
                      .to(type.element);
    }
    return feed;
}

}  // namespace ql
