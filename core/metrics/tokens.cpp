// KL divergence, agreement and perplexity of a text model's logits.
#include <cmath>

#include "core/metrics/divergence.h"
#include "core/metrics/metric.h"
#include "core/task/token_text.h"
#include "kernels/divergence.h"

namespace ql {
namespace {

class Tokens : public Metric {
public:
    explicit Tokens(const Evidence& evidence)
        : roles_(evidence.roles),
          names_(evidence.classNames),
          decode_(evidence.decode ? evidence.decode : tokenDecoderOf(evidence.model)) {}

    std::optional<double> add(const Observation& sample) override {
        Difference unused;
        const Divergence one = tokenDivergence(roles_, sample.feed, sample.annotations.predictsReply,
                                               sample.expected[output], sample.got[output], unused);
        const auto rows = static_cast<double>(one.rows);
        kl_.add(sample.group, 0, one.sum, rows);
        agreement_.add(sample.group, rows, static_cast<double>(one.agreeing), rows);
        loss_.add(sample.group, one.referenceLoss, one.loss, static_cast<double>(one.predicted));
        total_.merge(one);
        return one.kl();
    }

    /// Shows both runs' top predictions at the token with the largest KL divergence. Ties go to the last such token.
    Answers answersTo(const Observation& sample) const override {
        constexpr int64_t kContext = 6;
        const Tensor expected = sample.expected[output].to(DType::Float32);
        const Tensor got = sample.got[output].to(DType::Float32);
        const std::vector<RowDivergence> rows = rowDivergences(expected, got);
        const Tensor& replies = sample.annotations.predictsReply;
        const Shape mask = replies.valid() && replies.size() == std::ssize(rows)
                               ? replies.values<int64_t>()
                               : lastOf(sample.feed, Role::Mask, rows.size());
        const Shape tokens = lastOf(sample.feed, Role::Tokens, rows.size());
        // Start at the first token that is scored. Padding may be on the left.
        const auto unpadded = std::ranges::find_if(mask, [](int64_t kept) { return kept != 0; });
        int64_t worst = unpadded == mask.end() ? 0 : unpadded - mask.begin();
        for (int64_t i = 0; i < std::ssize(rows); ++i)
            if ((mask.empty() || mask[i] != 0) && !(rows[i].kl < rows[worst].kl)) worst = i;
        const int64_t width = expected.dim(2);
        const auto answer = [&](const Tensor& logits, int64_t best, double norm) {
            const std::string words = width == std::ssize(names_)             ? names_[best]
                                      : decode_ && width == roles_.vocabulary ? formatted("“{}”", decode_({&best, 1}))
                                                                              : formatted("number {}", best);
            return SampleView{!std::isfinite(norm)
                                  ? "NaN"
                                  : withPercent(words, std::exp(logits.data<float>()[worst * width + best] - norm))};
        };
        const int64_t shown = std::min(worst + 1, kContext);
        const std::string place = decode_ && !tokens.empty()
                                      ? formatted("“…{}”", decode_(std::span(tokens).subspan(worst + 1 - shown, shown)))
                                      : formatted("token {}", worst + 1);
        const RowDivergence& row = rows[worst];
        return {answer(expected, std::max<int64_t>(row.referenceBest, 0), row.referenceNorm),
                answer(got, std::max<int64_t>(row.best, 0), row.norm),
                formatted("KL {} at {}", Estimate{"kl", 0, row.kl}.valueText(), place)};
    }

    std::vector<Estimate> estimates() const override {
        std::vector<Estimate> all{kl_.error("kl", {0, HUGE_VAL}), agreement_.share("agreement")};
        if (!total_.perplexity()) return all;
        const Estimate loss = loss_.error("perplexity", {0, HUGE_VAL});
        Estimate& perplexity = all.emplace_back(Estimate{loss.name, std::exp(loss.reference), std::exp(loss.value)});
        if (loss.interval)
            perplexity.interval = {perplexity.reference * std::expm1(loss.interval->low),
                                   perplexity.reference * std::expm1(loss.interval->high)};
        return all;
    }

private:
    /// Returns the last `count` values of the input that has this role. The result is empty if there are fewer.
    Shape lastOf(const Feed& feed, Role role, size_t count) const {
        const std::optional<size_t> input = roles_.find(role);
        const Shape values = input ? feed[*input].values<int64_t>() : Shape();
        return values.size() < count ? Shape() : Shape(values.end() - static_cast<int64_t>(count), values.end());
    }

    Roles roles_;
    std::vector<std::string> names_;
    std::function<std::string(std::span<const int64_t>)> decode_;
    Divergence total_;
    PairedMean kl_, agreement_, loss_;
};

}  // namespace

std::unique_ptr<Metric> tokenMetric(const Evidence& evidence) {
    for (const size_t output : evidence.outputs) {
        if (evidence.value(output).rank() != 3 ||
            (output != evidence.roles.logits && (evidence.roles.logits || !evidence.isAsked)))
            continue;
        auto metric = std::make_unique<Tokens>(evidence);
        metric->output = output;
        metric->method = formatted(
            "'{}' is taken as each token's logits; {}", evidence.nameOf(output),
            evidence.first.annotations.predictsReply.valid() ? "only the replies count" : "padding does not count");
        return metric;
    }
    return nullptr;
}

}  // namespace ql
