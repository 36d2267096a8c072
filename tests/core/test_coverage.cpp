// How often each 95% interval misses the truth, by seeded simulation with skewed and clustered errors.
#include <QTest>
#include <random>

#include "core/metrics/score_intervals.h"

namespace ql::testing {
namespace {

using Random = std::mt19937_64;

constexpr int kTrials = 2000;
constexpr std::array<size_t, 4> kCounts{8, 16, 32, 128};

double uniform(Random& random) { return std::uniform_real_distribution()(random); }
double normal(Random& random) { return std::normal_distribution()(random); }

/// Draws the error of one feed. Each has a mean of 1.
using Errors = std::function<double(Random&)>;

Errors logNormal(double sigma) {
    return [=](Random& random) { return std::exp(sigma * normal(random) - sigma * sigma / 2); };
}

/// A share of the feeds is so many times worse than the others.
Errors withOutliers(double share, double factor) {
    return [=](Random& random) {
        return (uniform(random) < share ? factor : 1) * logNormal(0.2)(random) / (1 + share * (factor - 1));
    };
}

std::map<std::string, Errors> allErrors() {
    return {{"even", logNormal(0.1)},
            {"log-normal, sigma 1", logNormal(1)},
            {"log-normal, sigma 1.5", logNormal(1.5)},
            {"Pareto, index 1.5", [](Random& random) { return std::pow(1 - uniform(random), -1 / 1.5) / 3; }},
            {"1 in 20 is 10 times worse", withOutliers(0.05, 10)},
            {"1 in 10 is 30 times worse", withOutliers(0.1, 30)}};
}

bool covers(const Estimate& estimate, double difference) {
    return estimate.interval && estimate.interval->low <= difference && difference <= estimate.interval->high;
}

/// `isCovered` draws so many feeds, and says whether their interval holds the truth. At most 5% of them may miss it.
void checkCoverage(const std::string& title, const std::function<bool(Random&, size_t count)>& isCovered) {
    QString shares;
    int worst = 0;
    for (const size_t count : kCounts) {
        Random random(count);
        int misses = 0;
        for (int trial = 0; trial < kTrials; ++trial) misses += isCovered(random, count) ? 0 : 1;
        shares += QString(" %1%").arg(100.0 * misses / kTrials, 0, 'f', 1);
        worst = std::max(worst, misses);
    }
    qInfo("%s misses%s", title.c_str(), qPrintable(shares));
    QVERIFY2(20 * worst <= kTrials, title.c_str());
}

void addFeed(Score& score, double noise, double signal) {
    Score one{.outputs = {{.signal = signal, .noise = noise, .count = 1}}};
    one.byFeed.push_back({score.feeds(), one.decibels(false), 0, {{0, {noise, signal}}}});
    score.merge(one);
}

}  // namespace

class TestCoverage : public QObject {
    Q_OBJECT

private slots:
    void klDivergenceOfLinesOfAnyLength() {
        for (const auto& [name, errors] : allErrors()) {
            checkCoverage("KL, " + name, [&](Random& random, size_t count) {
                PairedMean kl;
                for (size_t line = 0; line < count; ++line) {
                    const double tokens = std::ceil(60 * uniform(random));
                    kl.add(line, 0, tokens * errors(random), tokens);
                }
                return covers(kl.error("kl", {0, HUGE_VAL}), 1);
            });
        }
    }

    void outputSqnr() {
        for (const auto& [name, errors] : allErrors()) {
            checkCoverage("SQNR, " + name, [&](Random& random, size_t count) {
                Score score;
                for (size_t feed = 0; feed < count; ++feed)
                    addFeed(score, errors(random), 1000 * logNormal(0.5)(random));
                return leastOutputSqnr(score).value_or(HUGE_VAL) <= 30;
            });
        }
    }

    void theChangeOfUnseenFeeds() {
        for (const auto& [name, errors] : allErrors()) {
            checkCoverage("unseen, " + name, [&](Random& random, size_t count) {
                Score seen;
                Score unseen;
                for (size_t feed = 0; feed < count; ++feed) {
                    const double noise = logNormal(1)(random);
                    addFeed(seen, noise, 1000);
                    addFeed(unseen, noise * (1 + errors(random)), 1000);
                }
                const std::optional<Interval> interval = UnseenChange::between(seen, unseen).interval;
                const double twice = -10 * std::log10(2);
                return interval && interval->low <= twice && twice <= interval->high;
            });
        }
    }

    void aLossThatMayRiseOrFall() {
        for (const auto& [name, errors] : allErrors()) {
            checkCoverage("loss, " + name, [&](Random& random, size_t count) {
                PairedMean loss;
                for (size_t line = 0; line < count; ++line) loss.add(line, 100, 100 + errors(random) + normal(random));
                return covers(loss.error("perplexity", {0, HUGE_VAL}), 1);
            });
        }
    }

    void decibelsOfPictures() {
        checkCoverage("PSNR", [&](Random& random, size_t count) {
            PairedMean psnr;
            for (size_t picture = 0; picture < count; ++picture)
                psnr.add(picture, 100, 40 + normal(random) - (uniform(random) < 0.1 ? 15 : 0));
            return covers(psnr.unbounded("psnr", {-HUGE_VAL, 100}, {-15, 15}), 38.5 - 100);
        });
    }

    void sharesOfPartsThatFailTogether() {
        for (const double failing : {0.02, 0.1, 0.3}) {
            checkCoverage("agreement, with whole windows failing", [&](Random& random, size_t count) {
                PairedMean agreement;
                for (size_t window = 0; window < count; ++window)
                    agreement.add(window, 256, uniform(random) < failing ? 0 : 256 * (1 - 0.1 * uniform(random)), 256);
                return covers(agreement.share("agreement"), 95 * (1 - failing) - 100);
            });
        }
    }

    void accuracyOfRowsThatFailTogetherOrAlone() {
        for (const int rows : {1, 16}) {
            checkCoverage("top-1", [&](Random& random, size_t count) {
                PairedShare top1;
                for (size_t feed = 0; feed < count; ++feed) {
                    const double fate = uniform(random);  // 10% of the feeds are lost, and 2% gained
                    for (int row = 0; row < rows; ++row) top1.add(feed, fate < 0.98, fate >= 0.1);
                }
                return covers(top1.estimate("top1"), -8);
            });
        }
    }

    void manyEvenFeedsGiveATightBound() {
        Random random(1);
        Score score;
        for (int feed = 0; feed < 256; ++feed) addFeed(score, logNormal(0.3)(random), 1000);
        QCOMPARE_GT(leastOutputSqnr(score).value_or(0), 29.3);
    }

    void fewFeedsGiveNoBound() {
        Score score;
        for (int feed = 0; feed < 7; ++feed) addFeed(score, 1, 1000);
        QVERIFY(!leastOutputSqnr(score) && UnseenChange::between(score, score).text().empty());
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestCoverage)
#include "test_coverage.moc"
