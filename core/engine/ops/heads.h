// Helpers that the attention operators share.
#pragma once

#include "core/engine/linear.h"
#include "kernels/expression.h"

namespace ql {

/// Rearranges [batch, tokens, heads × size] as [batch, heads, tokens, size]. joinHeads() is the inverse.
Tensor splitHeads(const Tensor& x, int64_t heads);
Tensor joinHeads(const Tensor& x);

/// A causal or sliding-window attention mask: which keys a query may attend to, relative to its own position.
struct KeyWindow {
    int64_t firstQuery = 0;           // the position of query 0 among the keys, which may be negative
    int64_t before = -1, after = -1;  // how many keys a query sees on each side of itself; -1 for all
    int64_t filled = INT64_MAX;       // the keys from this index on are padding

    /// Returns a bool tensor of shape [queries, keys] that is true where the key is masked for the query.
    Tensor hiddenKeys(int64_t queries, int64_t keys) const;
    /// Returns the same mask as an expression in a float32 program. The expression reads only one vector of positions
    /// for each axis, so the full mask is never stored.
    Expr hides(Program& program, int64_t queries, int64_t keys) const;
};

/// The two matrix products of attention, on tensors of shape [..., heads, tokens, size]. If the keys and values have
/// fewer heads than the queries (grouped-query attention), consecutive query heads share one of them. Each result has
/// the type of the first operand.
class HeadProducts {
public:
    Tensor scores(const Tensor& queries, const Tensor& keys) { return multiply(byKeys_, queries, keys); }
    Tensor mix(const Tensor& probabilities, const Tensor& values) { return multiply(byValues_, probabilities, values); }

private:
    static Tensor multiply(Linear& linear, const Tensor& x, const Tensor& shared);

    Linear byKeys_{true}, byValues_{false};
};

}  // namespace ql
