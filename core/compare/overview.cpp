#include "core/compare/overview.h"

#include "core/quant/decide/hazards.h"
#include "core/quant/statistics/distribution.h"

namespace ql {
namespace {

/// Returns the statistics of |x| for the values that are not zero, as far as a Distribution reads them.
Statistics magnitudesIn(const Statistics& statistics) {
    Statistics sizes{.min = 0, .max = statistics.magnitude()};
    const auto positive =
        std::ranges::partition_point(statistics.bins, [](const Bin& bin) { return bin.key < kBinKeys / 2; });
    std::vector<Bin> mirrored(std::make_reverse_iterator(positive), statistics.bins.rend());
    for (Bin& bin : mirrored) bin.key = kBinKeys - 1 - bin.key;
    std::vector<Bin> both;
    std::ranges::merge(mirrored, std::span(positive, statistics.bins.end()), std::back_inserter(both), {}, &Bin::key,
                       &Bin::key);
    for (const Bin& bin : both) {
        if (sizes.bins.empty() || sizes.bins.back().key != bin.key) sizes.bins.push_back({bin.key, 0});
        sizes.bins.back().count += bin.count;
    }
    return sizes;
}

Range around(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

void widen(std::optional<Spread>& envelope, const std::optional<Spread>& spread) {
    if (!envelope) envelope = spread;
    if (!envelope || !spread) return;
    for (size_t band = 0; band < Spread::kShares.size(); ++band) {
        envelope->values[band] = around(envelope->values[band], spread->values[band]);
        envelope->magnitudes[band] = std::max(envelope->magnitudes[band], spread->magnitudes[band]);
    }
}

}  // namespace

std::optional<Spread> Spread::of(const TensorRecord& record) {
    constexpr size_t kFewestChannels = 8;
    const Statistics& statistics = record.statistics;
    if (statistics.bins.empty()) return std::nullopt;
    const Distribution all(statistics);
    const Distribution sizes(magnitudesIn(statistics));
    Spread spread{{Range{statistics.min, statistics.max}}, {statistics.magnitude()}};
    for (size_t band = 1; band < kShares.size(); ++band) {
        spread.values[band] = {all.quantile((1 - kShares[band]) / 2), all.quantile((1 + kShares[band]) / 2)};
        spread.magnitudes[band] = sizes.quantile(kShares[band]);
    }
    if (const std::vector<double> channels = record.channelSizes(); channels.size() >= kFewestChannels)
        spread.medianChannel = channels[channels.size() / 2];
    return spread;
}

bool Spread::hasOutliers() const {
    constexpr double kFourBits = 16;
    return magnitudes[0] < kMaskSize && magnitudes[0] > kFourBits * std::min(magnitudes[1], medianChannel);
}

Overview Overview::of(const Comparison& comparison, bool ofWeights) {
    Overview overview{comparison.firstTitle, comparison.secondTitle};
    for (const TensorComparison& row : comparison.tensors)
        if (row.isWeight == ofWeights)
            overview.columns.push_back({row.id, row.name, Spread::of(row.first), Spread::of(row.second), row.range});
    return overview;
}

Overview::Column Overview::pooled(size_t first, size_t end) const {
    Column envelope;
    for (const Column& column : std::span(columns).subspan(first, end - first)) {
        widen(envelope.first, column.first);
        widen(envelope.second, column.second);
        if (column.range) envelope.range = around(envelope.range.value_or(*column.range), *column.range);
    }
    return envelope;
}

Range Overview::extent(bool ofMagnitudes) const {
    constexpr double kFaintest = 1e-4;
    Range span = ofMagnitudes ? Range{1, kFloat16Max} : Range();
    for (const Column& column : columns) {
        for (const std::optional<Spread>* side : {&column.first, &column.second}) {
            if (!*side || (*side)->magnitudes[0] >= kMaskSize) continue;
            const Spread& spread = **side;
            span =
                around(span, ofMagnitudes ? Range{std::max(spread.magnitudes.back(), kFaintest), spread.magnitudes[0]}
                                          : spread.values[0]);
        }
    }
    if (ofMagnitudes) return {span.low / 2, span.high * 3};
    const double margin = span.high > span.low ? 0.04 * (span.high - span.low) : 1;
    return {span.low - margin, span.high + margin};
}

const Overview::Column* Overview::firstOutliers() const {
    const auto found =
        std::ranges::find_if(columns, [](const Column& column) { return column.first && column.first->hasOutliers(); });
    return found != columns.end() ? &*found : nullptr;
}

}  // namespace ql
