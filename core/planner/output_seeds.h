// The gradients at a model's outputs from which a backward pass estimates the leading measure.
#pragma once

#include "core/metrics/score.h"

namespace ql {

/// Draws random gradients g such that, for a small change δ of the outputs, the mean of (g·δ)² is its loss.
///
/// For a language model's logits, g has the covariance diag(p) - ppᵀ of the model's own softmax p, so the loss is
/// twice the KL divergence. For any other output, each element of g is ±1, so the loss is the squared error.
class OutputSeeds {
public:
    OutputSeeds(const Model& model, const std::string& outputs);

    /// Whether several outputs count. Each is then weighed by its own signal, so observe() must see every feed first.
    bool weighsOutputs() const;
    void observe(const std::vector<Tensor>& outputs);

    /// Returns a gradient for each output, which is invalid for those that do not count. All are invalid for a
    /// waveform, whose loss is that of its spectrum. The same `turn` always draws the same signs.
    std::vector<Tensor> draw(size_t turn, const Feed& feed, const Labels& labels, const std::vector<Tensor>& outputs);

    bool isOfTokens() const { return tokens_ > 0; }
    /// Returns the factor that turns the sum of (g·δ)² over the feeds into Score::noise(). Where several outputs count,
    /// the result is the sum of their noises, and not the worst one.
    double unit() const;

private:
    const Model& model_;
    Roles roles_;
    Scorer scorer_;
    std::vector<double> signals_;  // each output's sum of squares
    double tokens_ = 0;
};

}  // namespace ql
