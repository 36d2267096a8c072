#include "views/plots/channel_plots.h"

#include "kernels/movement.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

using Style = Plot::Series::Style;

/// Both ends of each channel's own range, in the source's terms.
void addSmoothedRanges(const Plan* plan, TensorId id, size_t channels, Plot::Content& content) {
    if (plan == nullptr || !plan->toSource.contains(id)) return;
    const RescaledTensor& rescaled = plan->toSource.at(id);
    if (!rescaled.quantizer || rescaled.scale.size() != channels) return;
    const Range span = rescaled.quantizer->span();
    for (const double end : {span.low, span.high}) {
        Plot::Series ends{"smoothed range", theme().range, Style::Dots};
        for (const float value : rescaled.toSource(Tensor::scalar(static_cast<float>(end))).values<float>())
            ends.points << QPointF(static_cast<double>(ends.points.size()), value);
        content.series.insert(content.series.begin(), ends);
    }
}

std::optional<Quantizer> quantizerShownFor(const Snapshot& snapshot, TensorId id) {
    if (snapshot.comparesWithFile() && snapshot.comparisonOf(id) != nullptr)
        return snapshot.comparisonOf(id)->quantizer;
    const Plan* plan = snapshot.plan();
    return plan != nullptr && plan->quantizers.contains(id) ? std::optional(plan->quantizers.at(id)) : std::nullopt;
}

/// Before smoothing and after it, but for zeros. Magnitudes that are far apart get a logarithmic axis.
Plot::Content magnitudePlot(Plot::Axis x, const std::vector<std::vector<double>>& sides) {
    Plot::Content content{std::move(x), {"greatest |x|"}};
    Range seen{HUGE_VAL, 0};
    for (const std::vector<double>& sizes : sides) {
        const bool isFirst = content.series.empty();
        Plot::Series& series = content.series.emplace_back(!isFirst           ? "after smoothing"
                                                           : sides.size() > 1 ? "before smoothing"
                                                                              : "",
                                                           isFirst ? theme().baseline : theme().range, Style::Dots);
        for (size_t i = 0; i < sizes.size(); ++i) {
            if (!std::isfinite(sizes[i]) || sizes[i] <= 0) continue;
            series.points << QPointF(static_cast<double>(i), sizes[i]);
            seen = {std::min(seen.low, sizes[i]), std::max(seen.high, sizes[i])};
        }
    }
    constexpr double kWide = 50;
    content.y.isLogarithmic = seen.high > kWide * seen.low;
    content.y.range = content.y.isLogarithmic ? Range{std::max(seen.low, seen.high * 1e-5) / 1.5, seen.high * 1.5}
                                              : Range{0, seen.high > 0 ? seen.high * 1.06 : 1};
    return content;
}

/// A factor for each channel, from one for all or none.
std::vector<float> perChannel(const Tensor& factors, size_t channels, float otherwise) {
    if (factors.valid() && factors.size() == channels) return factors.values<float>();
    return std::vector(channels, factors.valid() && factors.size() == 1 ? factors.item<float>() : otherwise);
}

std::vector<double> rowMagnitudes(const Tensor& value) {
    const Tensor rows = value.to(DType::Float32);
    const int64_t width = rows.shape().back();
    std::vector<double> sizes(rows.size() / width);
    for (int64_t row = 0; row < std::ssize(sizes); ++row) {
        const auto [least, greatest] = cpu::finiteRange(select(rows.reshaped({std::ssize(sizes), width}), 0, row));
        sizes[row] = std::max(-least, greatest);
    }
    return sizes;
}

Plot::Axis indexAxis(const QString& title, size_t length) {
    const auto count = static_cast<double>(length);
    return {title, false, Range{-0.5 - count / 50, count - 0.5 + count / 50}, indexText};
}

}  // namespace

Plot::Axis channelAxis(const TensorRecord& record) {
    return indexAxis(QString("channel, on axis %1").arg(record.channelAxis), record.channels.min.size());
}

Plot::Series channelEnds(const TensorRecord& record, const QString& title, const QColor& colour) {
    Plot::Series series{title, colour, Style::Dots};
    const ChannelRanges& channels = record.channels;
    for (size_t i = 0; i < channels.min.size(); ++i)
        if (channels.min[i] <= channels.max[i])
            series.points << QPointF(static_cast<double>(i), channels.max[i])
                          << QPointF(static_cast<double>(i), channels.min[i]);
    return series;
}

Plot::Content channelRangePlot(const Snapshot& snapshot, TensorId tensor, const TensorRecord& record) {
    const TensorComparison* other = snapshot.comparisonOf(tensor);
    const bool hasTwoSets = other != nullptr && !snapshot.comparison->hasSameSamples;
    Plot::Content content{channelAxis(record),
                          {"min and max"},
                          {channelEnds(record, hasTwoSets ? qt(snapshot.comparison->firstTitle) : "each channel's ends",
                                       theme().baseline)}};
    if (hasTwoSets)
        content.series.push_back(channelEnds(other->second, qt(snapshot.comparison->secondTitle), theme().quantized));
    const auto count = static_cast<double>(record.channels.min.size());
    if (const std::optional<Quantizer> quantizer = quantizerShownFor(snapshot, tensor))
        for (const double end : {quantizer->span().low, quantizer->span().high})
            content.series.push_back(
                {snapshot.comparesWithFile() ? "range in " + qt(snapshot.comparison->secondTitle) : "range",
                 theme().range,
                 Style::Guide,
                 {{-0.5, end}, {count - 0.5, end}}});
    if (!snapshot.comparesWithFile()) addSmoothedRanges(snapshot.plan(), tensor, record.channels.min.size(), content);
    content.title = "Channels of " + qt(snapshot.open->titles.tensors[tensor]);
    return content;
}

Plot::Content channelMagnitudePlot(const TensorRecord& record, const Rescale* smoothing) {
    const ChannelRanges& channels = record.channels;
    const auto sizesUnder = [&](const Rescale& rescale) {
        const std::vector<float> scales = perChannel(rescale.scale, channels.min.size(), 1);
        const std::vector<float> shifts = perChannel(rescale.shift, channels.min.size(), 0);
        std::vector<double> sizes(scales.size());
        for (size_t i = 0; i < sizes.size(); ++i)
            sizes[i] = std::max<double>(shifts[i] - channels.min[i], channels.max[i] - shifts[i]) / std::abs(scales[i]);
        return sizes;
    };
    std::vector<std::vector<double>> sides{sizesUnder({})};
    if (smoothing != nullptr) sides.push_back(sizesUnder(*smoothing));
    return magnitudePlot(indexAxis("channel, over all samples", channels.min.size()), sides);
}

Plot::Content tokenMagnitudePlot(const Tensor& value, const Rescale* smoothing) {
    std::vector<std::vector<double>> sides{rowMagnitudes(value)};
    if (smoothing != nullptr) sides.push_back(rowMagnitudes(smoothing->fromSource(value)));
    return magnitudePlot(indexAxis("token", sides[0].size()), sides);
}

std::optional<double> peakOverMedian(const Plot::Series& series) {
    std::vector<double> sizes(series.points.size());
    std::ranges::transform(series.points, sizes.begin(), &QPointF::y);
    std::ranges::sort(sizes);
    return sizes.empty() ? std::nullopt : std::optional(sizes.back() / sizes[sizes.size() / 2]);
}

}  // namespace ql
