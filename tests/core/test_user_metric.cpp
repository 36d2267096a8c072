// The intervals of a user's own metric, by simulation.
#include <QTest>
#include <random>

#include "core/metrics/user_metric.h"
#include "tests/support/builder.h"

namespace ql::testing {
namespace {

/// Each feed's figure is the model's one output. The figure of a whole set is their mean.
class MeanOfOutputs final : public UserMetric {
public:
    Answer ask(const Question& question, const Progress& /*progress*/) override {
        const auto figure = question.outputs[0].second.item<double>();
        return {isOfWholeSet ? 0 : figure, std::make_shared<const int64_t>(std::bit_cast<int64_t>(figure))};
    }

    double scoreOf(const std::vector<Answer>& answers, const Progress& /*progress*/) override {
        double sum = 0;
        for (const Answer& answer : answers)
            sum += std::bit_cast<double>(*static_cast<const int64_t*>(answer.kept.get()));
        return sum / static_cast<double>(answers.size());
    }
};

using Draw = std::function<std::pair<double, double>(std::mt19937&)>;

Interval intervalOf(const Draw& draw, size_t feeds, bool isOfWholeSet, std::mt19937& dice) {
    static const ModelPtr kModel = [] {
        Builder net;
        return net.finish({net.node("Identity", {net.input({1})})});
    }();
    const auto metric = std::make_shared<MeanOfOutputs>();
    metric->isOfWholeSet = isOfWholeSet;
    UserScorer scorer(metric, kModel, {.count = feeds, .describe = [](size_t) { return ""; }}, false);
    UserScorer::Answers answers;
    Score score;
    for (size_t index = 0; index < feeds; ++index) {
        const auto [reference, value] = draw(dice);
        scorer.add(answers, index, {}, {Tensor::scalar(reference)}, {Tensor::scalar(value)}, {});
        score.byFeed.push_back({index});
    }
    scorer.finish(answers, true, score, {});
    return score.custom.value_or(Estimate()).interval.value_or(Interval{NAN, NAN});
}

}  // namespace

class TestUserMetric : public QObject {
    Q_OBJECT

private slots:
    void theIntervalCoversTheTrueDifference_data() {
        QTest::addColumn<int>("feeds");
        QTest::addColumn<bool>("isOfWholeSet");
        for (const int feeds : {16, 200})
            for (const bool isOfWholeSet : {false, true})
                QTest::addRow("%d feeds, %s", feeds, isOfWholeSet ? "whole" : "each") << feeds << isOfWholeSet;
    }

    void theIntervalCoversTheTrueDifference() {
        QFETCH(const int, feeds);
        QFETCH(const bool, isOfWholeSet);
        const Draw rareLosses = [](std::mt19937& dice) {
            const double chance = std::uniform_real_distribution()(dice);
            return std::pair<double, double>(chance < 0.9, chance < 0.87);
        };
        const Draw smallNoise = [](std::mt19937& dice) {
            const double reference = std::normal_distribution(30.0, 3.0)(dice);
            return std::pair(reference, reference + std::normal_distribution(-0.5, 1.0)(dice));
        };
        const Draw skewedErrors = [](std::mt19937& dice) {
            return std::pair(0.0, -std::lognormal_distribution(0.0, 1.0)(dice));
        };
        constexpr int kTrials = 300;
        std::mt19937 dice(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run must see the same draws
        for (const auto& [draw, truth] :
             {std::pair(rareLosses, -0.03), {smallNoise, -0.5}, {skewedErrors, -std::exp(0.5)}}) {
            int covered = 0;
            for (int trial = 0; trial < kTrials; ++trial) {
                const Interval interval = intervalOf(draw, feeds, isOfWholeSet, dice);
                covered += interval.low <= truth && truth <= interval.high ? 1 : 0;
            }
            QCOMPARE_GE(covered, 0.95 * kTrials);
        }
    }

    void feedsThatAreAllRightGiveWilsonsBound() {
        std::mt19937 dice(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): it is not drawn from
        const Draw allRight = [](std::mt19937&) { return std::pair(1.0, 1.0); };
        QCOMPARE_LT(std::abs(intervalOf(allRight, 100, false, dice).low + 0.0370), 1e-4);
        QVERIFY(std::isnan(intervalOf(allRight, kLeastForInterval - 1, false, dice).low));
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestUserMetric)
#include "test_user_metric.moc"
