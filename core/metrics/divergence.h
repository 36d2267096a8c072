// KL divergence, agreement and perplexity of logits, summed as the feeds go by.
#pragma once

#include "core/model/roles.h"
#include "kernels/difference.h"

namespace ql {

struct Divergence {
    double sum = 0;  // of the rows' KL divergences from the reference, in nats
    uint64_t rows = 0, agreeing = 0;

    // Of a language model: the negative log-likelihoods of each next token, and how many there were.
    double loss = 0, referenceLoss = 0;
    uint64_t predicted = 0;
    uint64_t echoed = 0;  // rows where the reference's best is the token itself

    std::optional<double> kl() const;
    /// Nothing for a masked language model, which gives each token back and does not predict the next.
    std::optional<double> perplexity() const;
    std::optional<double> referencePerplexity() const;

    void merge(const Divergence& other);
};

/// Of [samples, classes], which may be logits or probabilities.
Divergence classDivergence(const Tensor& expected, const Tensor& got);

/// Of [batch, tokens, classes]. Padding counts neither here nor in `difference`.
Divergence tokenDivergence(const Roles& roles, const std::vector<Tensor>& feed, const Tensor& expected,
                           const Tensor& got, Difference& difference);

}  // namespace ql
