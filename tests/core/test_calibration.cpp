// Each method, from the histogram, against a direct computation on the raw values.
#include <QTest>
#include <numeric>

#include "core/quant/statistics/rebin.h"
#include "kernels/difference.h"
#include "kernels/expression.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

constexpr double kBinWidth = 0x1p-8;  // relative to the value

/// Heavy tails, and more of them above zero than below.
Tensor skewedValues() {
    Program program;
    const Expr x = load(program, Dice(1).tensor({200000}));
    return evaluate(x * compute(Fn::Exp, compute(Fn::Abs, x) * 0.5 + x * 0.2), DType::Float32);
}

Tensor rounded(const Tensor& x, const Quantizer& quantizer) {
    Program program;
    return evaluate(compute(Fn::Dequantize, quantize(load(program, x), quantizer.scale, quantizer.zero, quantizer.type),
                            quantizer.scale, quantizer.zero),
                    DType::Float32);
}

double measuredSqnr(const Tensor& x, Range range, bool symmetric) {
    Difference difference;
    difference.add(x, rounded(x, Quantizer::covering(range, symmetric)));
    return difference.sqnr();
}

/// Between the clipped histogram of |x| and its 128 levels, bin by bin.
double divergence(const std::vector<double>& counts, size_t kept) {
    std::vector<double> clipped(counts.begin(), counts.begin() + static_cast<int64_t>(kept));
    const double inside = std::reduce(clipped.begin(), clipped.end());
    const double total = std::reduce(counts.begin(), counts.end());
    clipped.back() += total - inside;
    double sum = 0;
    for (size_t level = 0; level < 128; ++level) {
        const auto own = std::span(counts).subspan(level * kept / 128, (level + 1) * kept / 128 - level * kept / 128);
        const double even = std::reduce(own.begin(), own.end()) /
                            std::max<double>(1, static_cast<double>(std::ranges::count_if(own, std::identity())));
        for (size_t bin = level * kept / 128; bin < (level + 1) * kept / 128; ++bin)
            if (clipped[bin] > 0) sum += clipped[bin] / total * std::log(clipped[bin] / total / (even / inside));
    }
    return sum;
}

}  // namespace

class TestCalibration : public QObject {
    Q_OBJECT

    const Tensor values_ = skewedValues();
    const Statistics statistics_ = cpu::summarize(values_);

private slots:
    void minMaxAndPercentile() {
        std::vector<double> sorted = values_.values<double>();
        std::ranges::sort(sorted);
        QVERIFY((chooseRange(statistics_, {Method::MinMax}) == Range{sorted.front(), sorted.back()}));
        const Range range = chooseRange(statistics_, {Method::Percentile, 99.9});
        QCOMPARE_LT(std::abs(range.low / sorted[200] - 1), kBinWidth);
        QCOMPARE_LT(std::abs(range.high / sorted[199800] - 1), kBinWidth);
    }

    void mseIsAsGoodAsASearchOnTheValues() {
        for (const bool symmetric : {false, true}) {
            double best = 0;
            for (int low = 1; low <= 12; ++low)
                for (int high = 1; high <= 12; ++high)
                    best = std::max(
                        best,
                        measuredSqnr(values_, {statistics_.min * low / 12, statistics_.max * high / 12}, symmetric));
            QCOMPARE_GT(measuredSqnr(values_, chooseRange(statistics_, {Method::Mse}, symmetric), symmetric),
                        best - 0.1);
        }
    }

    void entropyIsAsGoodAsASearchOnTheValues() {
        std::vector<double> counts(2048);
        for (const double value : values_.values<double>())
            ++counts[std::min<size_t>(2047, static_cast<size_t>(std::abs(value) / statistics_.magnitude() * 2048))];
        double least = HUGE_VAL;
        for (size_t kept = 128; kept <= 2048; ++kept) least = std::min(least, divergence(counts, kept));
        const double chosen = chooseRange(statistics_, {Method::Entropy}).high;
        QCOMPARE_LT(chosen, statistics_.max);
        QCOMPARE_LT(divergence(counts, std::lround(chosen / statistics_.magnitude() * 2048)), least * 1.1);
    }

    void theEstimatedCostIsTheMeasuredOne() {
        for (const Range range : {Range{statistics_.min, statistics_.max}, Range{-3, 8}, Range{0, 20}}) {
            const Quantizer quantizer = Quantizer::covering(range, false);
            const RangeCost cost = costOf(statistics_, quantizer);
            QCOMPARE_LT(std::abs(cost.sqnr - measuredSqnr(values_, range, false)), 0.1);
            const auto isClipped = [&](float x) {
                return x < quantizer.span().low - quantizer.scale / 2 ||
                       x > quantizer.span().high + quantizer.scale / 2;
            };
            QCOMPARE_LT(std::abs(cost.clipped -
                                 static_cast<double>(std::ranges::count_if(values_.span<float>(), isClipped)) / 200000),
                        1e-3);
        }
    }

    void anOutlierCostsNoResolution() {
        Statistics spoilt = statistics_;
        spoilt.merge(cpu::summarize(Tensor::scalar(-3e38F)));
        const Calibration calibration{Method::Percentile, 99};
        QCOMPARE_LT(std::abs(chooseRange(spoilt, calibration).low / chooseRange(statistics_, calibration).low - 1),
                    kBinWidth);
    }

    void zerosStillGetAScale() {
        for (size_t method = 0; method < kMethodNames.size(); ++method) {
            const Quantizer quantizer = Quantizer::covering(
                chooseRange(cpu::summarize(Tensor::zeros(DType::Float32, {9})), {static_cast<Method>(method)}), false);
            QVERIFY(std::isnormal(quantizer.scale) && quantizer.scale > 0 && quantizer.zero == 0);
        }
    }

    void roundedValuesPlotWithoutAComb() {
        const Tensor even = compute(Fn::Fmod, compute(Fn::Abs, compute(Fn::Mul, values_, Tensor::scalar(1000.0F))),
                                    Tensor::scalar(3.0F));
        for (const Tensor& plan : {rounded(even, Quantizer::covering({0, 3}, false)), even.to(DType::BFloat16)}) {
            const Statistics statistics = cpu::summarize(plan);
            const std::vector<double> shares = sharesOn(linearGrid({0, 3}, 96, combStep(statistics)), statistics);
            const auto [least, greatest] = std::ranges::minmax(std::span(shares).subspan(1, shares.size() - 2));
            QCOMPARE_LT(greatest / least, 1.35);  // bins of two and of three levels would differ by half
        }
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestCalibration)
#include "test_calibration.moc"
