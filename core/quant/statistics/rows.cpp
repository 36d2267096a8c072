#include "core/quant/statistics/rows.h"

#include <numeric>
#include <random>

#include "core/engine/windows.h"
#include "core/model/summary.h"
#include "core/quant/statistics/layer_matrix.h"
#include "core/quant/statistics/work.h"
#include "core/samples/samples.h"
#include "kernels/buffer_pool.h"
#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/patches.h"
#include "kernels/system_limits.h"

namespace ql {
namespace {

constexpr size_t kHoldOutEvery = 4;  // one in this many feeds, or rows, is held out
constexpr int64_t kLeastRows = 4;

/// The rows of one feed, in FP16 to save memory. They are divided by `unit`, which brings them into FP16's range.
struct StoredRows {
    Tensor values;
    double unit;
};

/// Collects one layer's input rows over several feeds: most for fitting, and the rest held out for validation.
class RowCollector {
public:
    RowCollector(const Model& model, NodeId id, int64_t rows, const Records& records, double macs, double allMacs)
        : node_(&model[id]), layout_(model, model[id]) {
        constexpr int64_t kUsualDepth = 1536;  // longer rows are sampled in smaller numbers, to bound the memory
        constexpr int64_t kLeastFeeds = 32;    // the rows come from at least this many feeds, for variety
        constexpr double kMinorShare = 0.01;   // a layer with a smaller share of the MACs gets only kLeastFeeds
        const double each = std::max(macs / static_cast<double>(layout_.depth * layout_.columns), 1e-3);
        // A MatMul or Gemm keeps enough rows for GPTQ, which 4-bit weights depend on.
        rows = std::min(rows, std::max(rows * kUsualDepth / (layout_.groups * layout_.depth) + kLeastFeeds,
                                       layout_.isConv ? 0 : layout_.depth / 2));
        const auto wanted = static_cast<double>(rows);
        const double needed =
            macs < kMinorShare * allMacs ? kLeastFeeds : std::max<double>(kLeastFeeds, std::ceil(wanted / each));
        feeds_ = static_cast<size_t>(std::min(needed, static_cast<double>(records.samples->count)));
        share_ = std::min(wanted / (each * static_cast<double>(feeds_)), 1.0);
        room_ = 2 * rows;
        bytes_ =
            static_cast<uint64_t>(share_ * each * static_cast<double>(feeds_ * layout_.groups * layout_.depth)) * 2;
    }

    TensorId input() const { return node_->input(0); }
    size_t feeds() const { return feeds_; }
    uint64_t bytes() const { return bytes_; }

    void add(size_t turn, const Tensor& value) {
        constexpr double kLargestStored = 1 << 14;
        constexpr double kLeastScaled = 1e-30;  // scaling up a smaller magnitude would overflow float32
        if (turn >= feeds_ || room_ <= 0 || value.size() == 0) return;
        const Tensor rows = rowsOf(value.on(nullptr));
        if (rows.size() == 0 || !cpu::isAllFinite(rows)) return;
        room_ -= rows.dim(0);
        // Never hold out more rows than there are fitting rows, which one very long feed could otherwise cause.
        const bool checks = turn % kHoldOutEvery == kHoldOutEvery - 1 && counts_[1] + rows.dim(0) <= counts_[0];
        const auto [low, high] = cpu::finiteRange(rows);
        const double magnitude = std::max(-low, high);
        const double unit = magnitude > kLeastScaled ? std::exp2(std::ceil(std::log2(magnitude / kLargestStored))) : 1;
        Program program;
        parts_[checks ? 1 : 0].push_back(
            {evaluate(load(program, rows) * (1 / unit), DType::Float32, DType::Float16), unit});
        counts_[checks ? 1 : 0] += rows.dim(0);
    }

    LayerRows finish() {
        std::array joined{widened(std::exchange(parts_[0], {})), widened(std::exchange(parts_[1], {}))};
        if (!joined[0].valid()) return {};
        if (!joined[1].valid()) {
            std::array<std::vector<int64_t>, 2> indices;
            for (int64_t row = 0; row < joined[0].dim(0); ++row)
                indices[row % kHoldOutEvery == kHoldOutEvery - 1 ? 1 : 0].push_back(row);
            joined = {take(joined[0], 0, indices[0]), take(joined[0], 0, indices[1])};
        }
        if (std::min(joined[0].dim(0), joined[1].dim(0)) < kLeastRows) return {};
        return {joined[0], joined[1]};
    }

private:
    /// Concatenates the parts into one float32 matrix. The result is invalid if there are no parts.
    static Tensor widened(const std::vector<StoredRows>& parts) {
        if (parts.empty()) return {};
        std::vector<Tensor> values;
        std::vector<float> units;
        for (const StoredRows& part : parts) {
            values.push_back(part.values);
            units.resize(units.size() + part.values.dim(0), static_cast<float>(part.unit));
        }
        Program program;
        return evaluate(load(program, concat(values, 0)) * load(program, Tensor::of(units, {std::ssize(units), 1})),
                        DType::Float32);
    }

    /// Stratified sampling: splits the rows into equal ranges and draws one from each, so that neither chance nor a
    /// period in the data decides much.
    std::vector<int64_t> choose(int64_t available) {
        const auto uniform = [&] { return std::ldexp(static_cast<double>(generator_()), -32); };
        const auto count =
            std::min(static_cast<int64_t>(share_ * static_cast<double>(available) + uniform()), available);
        std::vector<int64_t> chosen(count);
        for (int64_t i = 0; i < count; ++i)
            chosen[i] = static_cast<int64_t>((static_cast<double>(i) + uniform()) * static_cast<double>(available) /
                                             static_cast<double>(count));
        return chosen;
    }

    Tensor rowsOf(const Tensor& x) {
        if (!layout_.isConv)
            return take(x.reshaped({x.size() / layout_.depth, layout_.depth}), 0, choose(x.size() / layout_.depth));
        const Window window = slidingWindow(*node_, x.shape(), {layout_.shape.begin() + 2, layout_.shape.end()});
        return cpu::gatherPatches(x, window, layout_.groups, choose(x.dim(0) * elementCount(window.output)));
    }

    const Node* node_;
    LayerMatrix layout_;
    size_t feeds_;
    double share_;
    int64_t room_;
    uint64_t bytes_;
    std::mt19937 generator_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same input must give the same bytes
    std::array<std::vector<StoredRows>, 2> parts_;  // the fitting rows and the held-out rows
    std::array<int64_t, 2> counts_{};               // the number of rows in each of `parts_`
};

void collect(const Model& model, std::span<RowCollector> collectors, const Samples& samples, const Engine& engine,
             const Progress& progress) {
    const std::vector<size_t> order = spreadOrder(samples.count);
    // Each session computes only as much of the graph as is needed for the layers that still want feeds.
    for (size_t turn = 0;;) {
        std::multimap<TensorId, RowCollector*> waiting;
        size_t until = order.size();
        for (RowCollector& each : collectors)
            if (each.feeds() > turn) until = std::min(until, waiting.emplace(each.input(), &each)->second->feeds());
        if (waiting.empty()) return;
        SessionOptions options{.outputs = std::vector<TensorId>()};
        for (auto entry = waiting.begin(); entry != waiting.end(); entry = waiting.upper_bound(entry->first))
            options.observed.push_back(entry->first);
        Session session(model, engine.forOnePass(samples.read(order[turn])), options);
        for (; turn < until; ++turn) {
            const auto observe = [&](TensorId id, const Tensor& value) {
                for (auto [entry, end] = waiting.equal_range(id); entry != end; ++entry)
                    entry->second->add(turn, value);
            };
            const Feed feed = samples.read(order[turn]);
            concerning(samples.describe(order[turn]), [&] { session.run(feed, observe, progress); });
        }
    }
}

/// Generates synthetic rows from each channel's range. They are normal noise around zero, or around the middle of a
/// range that excludes zero, and reach each end of the range at four standard deviations.
LayerRows noiseRows(const LayerMatrix& layout, const ChannelRanges& extremes) {
    constexpr int64_t kRows = 256;
    if (extremes.min.empty()) return {};
    const std::vector<float> lows = layout.alongRow(Tensor::of(extremes.min)).values<float>();
    const std::vector<float> highs = layout.alongRow(Tensor::of(extremes.max)).values<float>();
    std::mt19937 generator;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same input must give the same bytes
    std::normal_distribution<float> normal(0, 0.25F);
    const Tensor rows(DType::Float32, {2 * kRows, std::ssize(lows)});
    for (size_t i = 0; float& value : rows.span<float>()) {
        const auto [low, high] = std::pair(lows[i % lows.size()], highs[i % lows.size()]);
        const float centre = low <= 0 && high >= 0 ? 0 : (low + high) / 2;
        const float reach = std::clamp(normal(generator), -1.0F, 1.0F);
        value = centre + reach * (reach > 0 ? high - centre : centre - low);
        ++i;
    }
    return {narrow(rows, 0, 0, kRows), narrow(rows, 0, kRows, kRows)};
}

}  // namespace

std::vector<size_t> spreadOrder(size_t count) {
    constexpr double kGolden = 0.618034;
    auto stride = static_cast<size_t>(kGolden * static_cast<double>(count));
    while (std::gcd(stride, count) > 1) ++stride;
    std::vector<size_t> order(count);
    for (size_t i = 0; i < count; ++i) order[i] = i * stride % count;
    return order;
}

ChannelRanges inputExtremes(const Model& model, NodeId layer, const Records& records) {
    const LayerMatrix layout(model, model[layer]);
    const TensorId input = model[layer].input(0);
    const TensorRecord* record = records.find(input);
    if (record == nullptr || std::ssize(record->channels.min) != layout.channels()) return {};
    const int rank = model[input].type.rank();
    const bool isAlong =
        layout.isConv ? record->channelAxis == 1 : record->channelAxis != 1 || rank == 2 || model[layer].is("Gemm");
    return isAlong && cpu::isAllFinite(Tensor::of(record->channels.min)) ? record->channels : ChannelRanges();
}

void gatherRows(const Model& model, const std::vector<NodeId>& layers, int64_t rows, const Records& records,
                const Engine& engine, const Progress& progress,
                const std::function<void(size_t index, const LayerRows&)>& use) {
    constexpr uint64_t kLeastBudget = uint64_t{64} << 20;
    constexpr uint64_t kLargeBudget = uint64_t{256} << 20;  // beyond this, the budget grows more slowly than the model
    const auto report = [&](size_t index, const LayerRows& found) {
        progress.report("Recovering accuracy", index, layers.size());
        use(index, found);
        releaseIdleBuffers();  // the next layer needs buffers of other sizes
    };
    if (!records.samples) {
        for (size_t i = 0; i < layers.size(); ++i)
            report(i, noiseRows(LayerMatrix(model, model[layers[i]]), inputExtremes(model, layers[i], records)));
        return;
    }
    const IdVector<NodeId, double> macs = macsOf(model, &records);
    const double allMacs = totalMacs(macs);
    const uint64_t budget = std::min(
        std::max(kLeastBudget, std::min(weightBytes(model), kLargeBudget + weightBytes(model) / 8)), memoryLimit() / 8);
    std::vector<RowCollector> collectors;
    collectors.reserve(layers.size());
    for (const NodeId id : layers) collectors.emplace_back(model, id, rows, records, macs[id], allMacs);
    for (size_t first = 0, last = 0; first < layers.size(); first = last) {
        for (uint64_t bytes = 0; last < layers.size() && (last == first || bytes + collectors[last].bytes() <= budget);)
            bytes += collectors[last++].bytes();
        progress.report("Recovering accuracy", first, layers.size());
        collect(model, std::span(collectors).subspan(first, last - first), *records.samples, engine, progress);
        releaseIdleBuffers();
        for (size_t i = first; i < last; ++i) report(i, collectors[i].finish());
    }
}

}  // namespace ql
