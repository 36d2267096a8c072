// What the attention operators share.
#pragma once

#include "core/engine/ops/linear.h"
#include "kernels/expression.h"

namespace ql {

/// [batch, tokens, heads × size] to [batch, heads, tokens, size].
Tensor splitHeads(const Tensor& x, int64_t heads);
Tensor joinHeads(const Tensor& x);

/// The keys that a query sees, around its own position.
struct KeyWindow {
    int64_t firstQuery = 0;           // the position of query 0 among the keys, which may be negative
    int64_t before = -1, after = -1;  // how many keys it sees on each side; -1 for all
    int64_t filled = INT64_MAX;       // the keys from this one on are padding

    /// [queries, keys] of bool, true where the query does not see the key.
    Tensor hiddenKeys(int64_t queries, int64_t keys) const;
    /// The same as a part of a program in float32, which reads only one vector along each axis.
    Expr hides(Program& program, int64_t queries, int64_t keys) const;
};

/// Attention's two products, on tensors of [..., heads, tokens, size]. Consecutive heads of the queries share one head
/// of the keys and values. The results have the type of the first operand.
class HeadProducts {
public:
    Tensor scores(const Tensor& queries, const Tensor& keys) { return multiply(byKeys_, queries, keys); }
    Tensor mix(const Tensor& shares, const Tensor& values) { return multiply(byValues_, shares, values); }

private:
    static Tensor multiply(Linear& linear, const Tensor& x, const Tensor& shared);

    Linear byKeys_{true}, byValues_{false};
};

}  // namespace ql
