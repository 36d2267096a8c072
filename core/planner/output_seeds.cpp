#include "core/planner/output_seeds.h"

#include <cmath>
#include <numeric>
#include <random>
#include <ranges>

#include "kernels/expression.h"
#include "kernels/reduce.h"
#include "kernels/rows.h"

namespace ql {
namespace {

Tensor randomSigns(const Shape& shape, std::mt19937_64& generator) {
    constexpr int64_t kBits = 64;
    Tensor signs(DType::Float32, shape);
    auto* values = signs.data<float>();
    for (int64_t first = 0; first < signs.size(); first += kBits) {
        const uint64_t bits = generator();
        for (int64_t i = 0; i < std::min(kBits, signs.size() - first); ++i)
            values[first + i] = static_cast<float>(static_cast<int>((bits >> i) & 1) * 2 - 1);
    }
    return signs;
}

/// Returns √p ∘ s - p (√p · s) for each counted row, where p is its softmax and s are the signs.
Tensor logitSeed(const Tensor& logits, const Shape& counted, const Tensor& signs) {
    const Tensor counts = Tensor::zeros(DType::Float32, {logits.dim(0), logits.dim(1), 1});
    for (const int64_t row : counted) counts.data<float>()[row] = 1;
    const Tensor shares = softmaxRows(logits.plain(), logits.dim(2), false);
    Program first;
    const Tensor spread = evaluate(
        where(load(first, counts), compute(Fn::Sqrt, load(first, shares)) * load(first, signs), 0), DType::Float32);
    Program second;
    return evaluate(where(load(second, counts),
                          load(second, spread) -
                              load(second, shares) * load(second, reduce(spread, {false, false, true}, Reduction::Sum)),
                          0),
                    DType::Float32);
}

}  // namespace

OutputSeeds::OutputSeeds(const Model& model, const std::string& outputs)
    : model_(model), roles_(model), scorer_(model, outputs), signals_(model.outputs().size()) {}

bool OutputSeeds::weighsOutputs() const {
    const auto counts = [&](size_t i) { return scorer_.counts(i) && isFloat(model_.typeOf(model_.outputs()[i])); };
    return !(roles_.logits && scorer_.counts(*roles_.logits)) &&
           std::ranges::count_if(std::views::iota(size_t{0}, signals_.size()), counts) > 1;
}

void OutputSeeds::observe(const std::vector<Tensor>& outputs) {
    for (size_t i = 0; i < outputs.size(); ++i) {
        if (!scorer_.counts(i) || !isFloat(outputs[i].type())) continue;
        const Tensor output = outputs[i].on(nullptr);
        Difference same;
        same.add(output, output);
        signals_[i] += same.signal;
    }
}

std::vector<Tensor> OutputSeeds::draw(size_t turn, const Feed& feed, const Labels& labels,
                                      const std::vector<Tensor>& outputs) {
    std::mt19937_64 generator(turn);
    std::vector<Tensor> seeds(outputs.size());
    if (const std::optional<size_t> i = roles_.logits; i && scorer_.counts(*i) && outputs[*i].rank() == 3) {
        const Tensor logits = outputs[*i].on(nullptr).to(DType::Float32);
        const Shape counted = countedTokens(roles_, feed, labels.annotations.predictsReply, logits);
        tokens_ += static_cast<double>(counted.size());
        if (logits.size() > 0) seeds[*i] = logitSeed(logits, counted, randomSigns(logits.shape(), generator));
        return seeds;
    }
    const bool weighs = weighsOutputs();
    if (!weighs) observe(outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
        if (!scorer_.counts(i) || !isFloat(outputs[i].type()) || (weighs && signals_[i] == 0)) continue;
        if (holdsWaveform(model_[model_.outputs()[i]], outputs[i].on(nullptr)))
            return std::vector<Tensor>(seeds.size());
        seeds[i] = randomSigns(outputs[i].shape(), generator);
        if (weighs)
            seeds[i] = compute(Fn::Mul, seeds[i], Tensor::scalar(static_cast<float>(1 / std::sqrt(signals_[i]))));
    }
    return seeds;
}

double OutputSeeds::unit() const {
    if (isOfTokens()) return 0.5 / tokens_;
    return weighsOutputs() ? 1 : 1 / std::accumulate(signals_.begin(), signals_.end(), 0.0);
}

}  // namespace ql
