#include "core/model/sliding_caches.h"

namespace ql {

std::map<TensorId, int64_t> slidingCachesOf(const Model& model) {
    constexpr std::array<size_t, 2> kPastInputs{3, 4};
    std::map<TensorId, int64_t> windows;
    for (const Node& node : model.nodes)
        if (node.op == "GroupQueryAttention" && node.flag("sliding_window_cache"))
            for (const size_t past : kPastInputs) windows[node.input(past)] = node.integer("local_window_size", 0);
    return windows;
}

}  // namespace ql
