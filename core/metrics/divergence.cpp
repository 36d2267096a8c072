#include "core/metrics/divergence.h"

#include <cmath>

#include "kernels/divergence.h"
#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

void addRow(Divergence& total, const RowDivergence& row) {
    if (std::isnan(row.kl)) return;
    total.sum += row.kl;
    ++total.rows;
    total.agreeing += row.best == row.referenceBest ? 1 : 0;
}

bool holdsProbabilities(const Tensor& rows) {
    const std::vector<float> sums = reduce(rows, {false, true}, Reduction::Sum).values<float>();
    return std::ranges::all_of(sums, [](float sum) { return std::abs(sum - 1) < 0.01F; }) &&
           std::ranges::all_of(rows.span<const float>(), [](float value) { return value >= 0; });
}

/// Returns the values of a [batch, tokens] input, such as the mask, for each row of `logits`, flattened. The logits are
/// taken to belong to the input's last tokens. The result is empty if the input is missing or its shape does not fit.
Shape alignedWith(const Tensor& logits, const std::vector<Tensor>& feed, std::optional<size_t> input) {
    const Tensor given = input && *input < feed.size() ? feed[*input] : Tensor();
    if (given.rank() != 2 || given.dim(0) != logits.dim(0) || given.dim(1) < logits.dim(1)) return {};
    return narrow(given.on(nullptr), 1, given.dim(1) - logits.dim(1), logits.dim(1)).values<int64_t>();
}

std::optional<double> perplexityOf(const Divergence& total, double loss) {
    const bool isMasked = 10 * total.echoed > 9 * total.predicted;
    return total.predicted > 0 && !isMasked ? std::optional(std::exp(loss / static_cast<double>(total.predicted)))
                                            : std::nullopt;
}

}  // namespace

std::optional<double> Divergence::kl() const {
    return rows > 0 ? std::optional(sum / static_cast<double>(rows)) : std::nullopt;
}
std::optional<double> Divergence::perplexity() const { return perplexityOf(*this, loss); }
std::optional<double> Divergence::referencePerplexity() const { return perplexityOf(*this, referenceLoss); }

void Divergence::merge(const Divergence& other) {
    for (double Divergence::* total : {&Divergence::sum, &Divergence::loss, &Divergence::referenceLoss})
        this->*total += other.*total;
    for (uint64_t Divergence::* count :
         {&Divergence::rows, &Divergence::agreeing, &Divergence::predicted, &Divergence::echoed})
        this->*count += other.*count;
}

Divergence classDivergence(const Tensor& expected, const Tensor& got) {
    if (got.shape() != expected.shape() || expected.size() == 0) return {};
    std::array both{expected, got};
    for (Tensor& rows : both) rows = rows.to(DType::Float32).reshaped({expected.dim(0), expected.dim(1)});
    if (holdsProbabilities(both[0])) {
        constexpr float kLeast = 1e-12F;  // a quantized probability may be exactly 0
        for (Tensor& rows : both) rows = compute(Fn::Log, compute(Fn::Max, rows, Tensor::scalar(kLeast)));
    }
    Divergence total;
    for (const RowDivergence& row : rowDivergences(both[0], both[1])) addRow(total, row);
    return total;
}

Shape countedTokens(const Roles& roles, const std::vector<Tensor>& feed, const Tensor& scored, const Tensor& logits) {
    const int64_t rows = logits.dim(0) * logits.dim(1);
    const Shape mask = alignedWith(logits, feed, roles.find(Role::Mask));
    // A model that gives only its last token's logits is scored on those.
    const Shape chosen = scored.valid() && scored.size() == rows ? scored.values<int64_t>() : Shape();
    Shape counted;
    for (int64_t i = 0; i < rows; ++i)
        if ((mask.empty() || mask[i] != 0) && (chosen.empty() || chosen[i] != 0)) counted.push_back(i);
    return counted;
}

Divergence tokenDivergence(const Roles& roles, const std::vector<Tensor>& feed, const Tensor& scored,
                           const Tensor& expected, const Tensor& got, Difference& difference) {
    if (got.shape() != expected.shape() || expected.rank() != 3 || expected.size() == 0) {
        difference.add(expected, got);
        return {};
    }
    const int64_t classes = expected.dim(2);
    const Shape flat{expected.size() / classes, classes};
    const Tensor reference = expected.to(DType::Float32).reshaped(flat);
    const Tensor logits = got.to(DType::Float32).reshaped(flat);
    const Shape mask = alignedWith(expected, feed, roles.find(Role::Mask));
    const Shape tokens = classes == roles.vocabulary ? alignedWith(expected, feed, roles.find(Role::Tokens)) : Shape();
    const auto counts = [&](int64_t row) { return mask.empty() || mask[row] != 0; };
    const std::vector<RowDivergence> rows = rowDivergences(reference, logits);
    Divergence total;
    const Shape counted = countedTokens(roles, feed, scored, expected);
    for (const int64_t i : counted) {
        addRow(total, rows[i]);
        if (tokens.empty() || (i + 1) % expected.dim(1) == 0 || !counts(i + 1) || std::isnan(rows[i].kl) ||
            tokens[i + 1] < 0 || tokens[i + 1] >= classes)
            continue;
        ++total.predicted;
        total.echoed += !roles.hasCache() && rows[i].referenceBest == tokens[i] ? 1 : 0;
        total.referenceLoss += rows[i].referenceNorm - reference.data<float>()[i * classes + tokens[i + 1]];
        total.loss += rows[i].norm - logits.data<float>()[i * classes + tokens[i + 1]];
    }
    const bool isWhole = std::ssize(counted) == flat[0];
    difference.add(isWhole ? reference : take(reference, 0, counted), isWhole ? logits : take(logits, 0, counted));
    return total;
}

}  // namespace ql
