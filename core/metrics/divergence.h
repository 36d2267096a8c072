// KL divergence, top-1 agreement and perplexity of logits, accumulated over feeds.
#pragma once

#include "core/task/roles.h"
#include "kernels/difference.h"

namespace ql {

/// Running totals over rows of logits. A row holds the class scores of one sample or of one token.
struct Divergence {
    double sum = 0;  // the sum of the rows' KL divergences from the reference, in nats
    uint64_t rows = 0, agreeing = 0;

    // For a language model: the summed negative log-likelihood of each next token in both runs, and the number of
    // tokens in those sums.
    double loss = 0, referenceLoss = 0;
    uint64_t predicted = 0;
    uint64_t echoed = 0;  // predictions where the reference's top choice is the input token itself

    /// Returns the mean KL divergence per row, in nats, or nullopt if there are no rows.
    std::optional<double> kl() const;
    /// Returns nullopt if no next token was scored, or if the model looks like a masked language model, which
    /// reproduces each input token and does not predict the next.
    std::optional<double> perplexity() const;
    std::optional<double> referencePerplexity() const;

    void merge(const Divergence& other);
};

/// Compares class scores of shape [samples, classes], which may be logits or probabilities.
Divergence classDivergence(const Tensor& expected, const Tensor& got);

/// Returns the indices of the rows of logits [batch, tokens, classes] that tokenDivergence() counts.
Shape countedTokens(const Roles& roles, const std::vector<Tensor>& feed, const Tensor& scored, const Tensor& logits);

/// Compares logits of shape [batch, tokens, classes], and also adds their element-wise error to `difference`. Tokens
/// that the feed's attention mask marks as padding are left out of both, and so are those with a 0 in `scored`, if that
/// is valid.
Divergence tokenDivergence(const Roles& roles, const std::vector<Tensor>& feed, const Tensor& scored,
                           const Tensor& expected, const Tensor& got, Difference& difference);

}  // namespace ql
