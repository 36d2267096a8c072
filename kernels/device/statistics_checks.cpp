#include "kernels/accumulator.h"
#include "kernels/device/channel_tasks.h"
#include "kernels/device/checker.h"
#include "kernels/expression.h"
#include "kernels/movement.h"

namespace ql::device {
namespace {

/// The figures of x added twice, in one batch with another tensor's, wherever x is.
Summary summaryOf(const Tensor& x) {
    Summary total{.axis = -1};
    Statistics other;
    Accumulator accumulator;
    for (int feed = 0; feed < 2; ++feed) {
        accumulator.summarize(other, x);
        accumulator.summarize(&total, x, 1, [&](const Summary& found) {
            total.statistics.merge(found.statistics);
            total.channels = found.channels;
        });
    }
    accumulator.collect();
    return total;
}

Tensor exactFiguresOf(const Tensor& x) {
    const auto [found, axis, channels] = summaryOf(x);
    std::vector<double> all{found.min, found.max};
    for (const uint64_t count : {found.count, found.zeros, found.nans, found.infs})
        all.push_back(static_cast<double>(count));
    for (const Bin& bin : found.bins)
        all.insert(all.end(), {static_cast<double>(bin.key), static_cast<double>(bin.count)});
    for (const auto* bounds : {&channels.min, &channels.max}) all.insert(all.end(), bounds->begin(), bounds->end());
    return Tensor::of(all);
}

/// As logarithms, so that each figure weighs alike.
Tensor errorFiguresOf(const Tensor& reference, const Tensor& x) {
    std::vector<double> all;
    Accumulator accumulator;
    accumulator.compare(&all, reference, x, 1, [&](const Differences& found) {
        for (const Difference& channel : found.channels)
            for (const double figure : {channel.signal, channel.noise, channel.power, channel.largest,
                                        static_cast<double>(channel.count), static_cast<double>(channel.skipped + 1)})
                all.push_back(std::log(std::min(figure, 1e300)));
    });
    accumulator.collect();
    return Tensor::of(all);
}

}  // namespace

void checkStatistics(Checker& c) {
    // Past the window on both sides, with zeros, subnormals and non-finite values.
    Program program;
    const Expr spread = load(program, c.noise({3, 8, 2000 * c.scale}));
    const Tensor x = ql::evaluate(where(spread < -2, 0, compute(Fn::Sinh, spread * 6) * 0.01), DType::Float32);
    const Tensor near = compute(Fn::Add, x, c.noise(x.shape()));
    std::ranges::copy(std::array{0.5F, NAN, -HUGE_VALF, 1e-40F, -3e27F}, x.data<float>());
    near.data<float>()[x.size() - 1] = NAN;
    for (const Layout layout : {Layout::Plain, Layout::ChannelsLast}) {
        const std::string where = layout == Layout::Plain ? "" : ", channels last";
        c.check(DeviceKernel::Statistics, "histogram and channel ranges" + where, x.inLayout(layout), kExact,
                exactFiguresOf);
        c.check(DeviceKernel::Statistics, "differences by channel" + where, x.inLayout(layout), kFloat32Decibels,
                [&](const Tensor& values) { return errorFiguresOf(values, near); });
    }
    const Tensor narrowBand = compute(Fn::Add, c.noise({3, 5, 2001 * c.scale}), Tensor::scalar(1000.0F));
    for (const auto& [name, values] : {std::pair("mean and deviation", x), {"deviation of a narrow band", narrowBand}})
        c.check(DeviceKernel::Statistics, name, values, kFloat32Decibels, [](const Tensor& given) {
            const Statistics found = summaryOf(given).statistics;
            return Tensor::of<double>({found.mean / found.magnitude(), found.deviation() / (found.max - found.min)});
        });
    c.check(
        DeviceKernel::Statistics, "dynamic range", c.noise({7, 1000 * c.scale}), kExact,
        [](const Tensor& values) {
            const auto [scale, zero] = dynamicGrid(values);
            return Tensor::of<float>({scale.item<float>(), zero.on(nullptr).item<float>()});
        },
        [](const Tensor& values) {
            const auto [least, greatest] = cpu::finiteRange(values);
            const DynamicGrid grid = dynamicGridOf(least, greatest);
            return Tensor::of<float>({grid.scale, grid.zero});
        });
}

}  // namespace ql::device
