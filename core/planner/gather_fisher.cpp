#include "core/planner/gather_fisher.h"

#include <cmath>
#include <numeric>

#include "core/gradient/backward_pass.h"
#include "core/planner/output_seeds.h"
#include "core/quant/decide/calibrated_tensors.h"
#include "core/quant/graph/canonical.h"
#include "core/quant/statistics/layer_matrix.h"
#include "core/quant/statistics/rows.h"
#include "core/samples/samples.h"
#include "kernels/buffer_pool.h"
#include "kernels/linear_algebra.h"
#include "kernels/movement.h"
#include "kernels/system_limits.h"

namespace ql {
namespace {

/// A float32 tensor on the CPU whose memory holds one row of channels after another.
struct ChannelRows {
    ChannelRows(const Tensor& given, bool channelsFirst)
        : values(given.on(nullptr).inLayout(channelsFirst && given.rank() > 2 ? Layout::ChannelsLast : Layout::Plain)),
          channels(given.rank() == 0 ? 1 : given.dim(channelsFirst && given.rank() > 2 ? 1 : -1)) {}

    int64_t count() const { return values.size() / channels; }
    std::span<const float> all() const { return values.span<const float>(); }

    Tensor values;
    int64_t channels;
};

/// The sums over the feeds from which a LayerFisher is made.
struct LayerSums {
    void add(size_t turn, const ChannelRows& gradient, const std::optional<ChannelRows>& input, bool keepsRows) {
        const cpu::Energies ofGradient = cpu::energiesOf(gradient.all(), gradient.channels);
        accumulate(fisher.outputs, ofGradient.columns);
        const double total = std::accumulate(ofGradient.rows.begin(), ofGradient.rows.end(), 0.0);
        weight += total;
        if (!input) return;
        // A Conv's pixels do not pair with those of its output, so they share the feed's gradient evenly.
        const std::vector<float> weights =
            keepsRows ? ofGradient.rows
                      : std::vector(input->count(), static_cast<float>(total / static_cast<double>(input->count())));
        accumulate(fisher.inputs, cpu::energiesOf(input->all(), input->channels, weights).columns);
        if (!keepsRows) return;
        fisher.rows.resize(turn + 1);
        fisher.rows[turn] = ofGradient.rows;
    }

    /// Sums the Gram matrices of blocks of at most `widest` output channels, and fewer if `feeds` such gradients are
    /// too few to estimate them from.
    void addBlocks(const ChannelRows& gradient, int64_t widest, size_t feeds) {
        constexpr int64_t kRowsForChannel = 32;
        constexpr int64_t kNarrowest = 32;
        if (blockWidth < 0) {
            const int64_t most = std::min(widest, gradient.count() * static_cast<int64_t>(feeds) / kRowsForChannel);
            blocks.resize(most >= kNarrowest ? ceilDiv(gradient.channels, most) : 0);
            blockWidth = blocks.empty() ? 0 : ceilDiv(gradient.channels, std::ssize(blocks));
        }
        const Tensor rows = gradient.values.reshaped({gradient.count(), gradient.channels});
        for (int64_t first = 0; Gram& block : blocks) {
            block.add(narrow(rows, 1, first, std::min(blockWidth, gradient.channels - first)));
            first += blockWidth;
        }
    }

    /// Returns nothing if a gradient was not finite.
    std::optional<LayerFisher> finish(double unit) {
        constexpr double kDamping = 0.1;
        for (Gram& block : blocks) fisher.outputBlocks.push_back(SortedFactor::of(std::exchange(block, {}), kDamping));
        for (float& sum : fisher.inputs) sum = static_cast<float>(weight > 0 ? sum / weight : 0);
        for (float& sum : fisher.outputs) sum = static_cast<float>(sum * unit);
        const auto isFinite = [](float value) { return std::isfinite(value); };
        if (!std::ranges::all_of(fisher.inputs, isFinite) || !std::ranges::all_of(fisher.outputs, isFinite))
            return std::nullopt;
        return std::move(fisher);
    }

    static void accumulate(std::vector<float>& sums, const std::vector<float>& more) {
        sums.resize(more.size());
        std::ranges::transform(sums, more, sums.begin(), std::plus());
    }

    LayerFisher fisher;
    double weight = 0;
    std::vector<Gram> blocks;
    int64_t blockWidth = -1;  // until the first gradient arrives
};

class FisherGatherer {
public:
    FisherGatherer(const Model& source, const Model& folded, const Recipe& recipe, size_t feeds)
        : model_(canonicalOf(source)), folded_(folded), feeds_(feeds), channelsFirst_(channelsFirstTensors(model_)) {
        const IdVector<TensorId, bool> constant = constantTensors(model_);
        const FusedGroups groups(model_);
        const std::vector<TensorId> calibrated =
            tensorsToCalibrate(source, {.base = Precision::Int8, .target = recipe.target});
        for (const NodeId id : model_[kMainGraph].nodes) {
            const Node& node = model_[id];
            if (groups.head[id] != id || !node.output().valid() || constant[node.output()]) continue;
            const TensorId result = model_[groups.of(id).back()].output();
            const bool isTable = isEmbedding(model_, node);
            if (!isTable && recipe.targetRules().quantizesResult(model_, node, Precision::Int8) &&
                std::ranges::binary_search(calibrated, result))
                rounded_.insert({result});
            if (isTable || (isConvOrMatMul(node) && LayerMatrix::fits(folded_, folded_[id])))
                layers_[folded_[id].output()] = id;
            if (!isConvOrMatMul(node)) continue;
            for (const TensorId operand : {node.input(0), node.input(1)})
                if (!constant[operand]) rounded_.insert({operand, id});
        }
        // The gradient through a tensor's only reader is the tensor's own.
        const Uses uses(model_);
        for (const GradientPoint& point : std::set(rounded_))
            if (point.reader.valid() && uses.soleReader(model_, point.tensor).valid() &&
                rounded_.contains({point.tensor}))
                twins_.push_back(rounded_.extract(point).value());
        points_ = rounded_;
        for (const auto& [output, layer] : layers_) points_.insert({output});
        if (recipe.recovery == Recovery::Best) chooseBlockedLayers();
    }

    const Model& model() const { return model_; }
    const std::set<GradientPoint>& points() const { return points_; }

    void add(size_t turn, GradientPoint point, const Tensor& given, const IdVector<TensorId, Tensor>& values) {
        if (given.size() == 0) return;
        const NodeId maker =
            !point.reader.valid() && layers_.contains(point.tensor) ? layers_.at(point.tensor) : NodeId();
        const NodeId layer = maker.valid() ? maker : point.reader;
        const bool isConv = layer.valid() ? model_[layer].op.starts_with("Conv") : channelsFirst_[point.tensor];
        const ChannelRows gradient(given, isConv);
        if (rounded_.contains(point))
            activations_[point].add(ChannelRows(values[point.tensor], isConv).values, gradient.values,
                                    gradient.channels);
        if (!maker.valid()) return;
        const Tensor input = isConvOrMatMul(model_[maker]) ? values[model_[maker].input(0)] : Tensor();
        sums_[maker].add(turn, gradient, input.valid() ? std::optional(ChannelRows(input, isConv)) : std::nullopt,
                         !isConv && input.size() == gradient.count() * (input.valid() ? input.dim(-1) : 0));
        if (withBlocks_.contains(maker)) sums_[maker].addBlocks(gradient, widestBlock_, feeds_);
    }

    /// Forgets the points that some feed's gradient did not reach in full.
    void noteBlockers(const BackwardPass& pass) {
        for (const GradientPoint& point : points_)
            if (const NodeId blocker =
                    pass.blockerOf(point.reader.valid() ? model_[point.reader].output() : point.tensor);
                blocker.valid())
                blocked_.emplace(point, model_.originOf(blocker));
    }

    Fisher finish(double unit) {
        Fisher fisher;
        for (const auto& [point, blocker] : blocked_) fisher.blockers.insert(blocker);
        for (auto& [point, activation] : activations_) {
            if (blocked_.contains(point) || !activation.isFinite()) continue;
            activation.scale(unit);
            (point.reader.valid() ? fisher.operands[{point.reader, point.tensor}] : fisher.tensors[point.tensor]) =
                std::move(activation);
        }
        for (const GradientPoint& point : twins_)
            if (const ActivationFisher* own = fisher.find(point.tensor))
                fisher.operands[{point.reader, point.tensor}] = *own;
        for (auto& [id, sums] : sums_)
            if (std::optional<LayerFisher> layer = sums.finish(unit);
                layer && !blocked_.contains({folded_[id].output()}))
                fisher.layers[id] = std::move(*layer);
        return fisher;
    }

private:
    /// Chooses the layers that get LayerFisher::outputBlocks, and a width at which all of those fit the memory.
    void chooseBlockedLayers() {
        // GPTQ uses these blocks to feed a weight's rounding error along the layer's outputs too, as in YAQA. Together
        // they may take 1 GiB, or a sixteenth of the memory limit if that is less.
        constexpr int64_t kWidest = 768;
        constexpr int64_t kMostColumnsForRow = 16;  // a layer with more scores a vocabulary, and would take it all
        int64_t columns = 1;
        for (const auto& [output, id] : layers_) {
            if (!model_[id].isAny({"MatMul", "Gemm"})) continue;
            const LayerMatrix layout(folded_, folded_[id]);
            if (layout.columns > kMostColumnsForRow * layout.depth) continue;
            withBlocks_.insert(id);
            columns += layout.columns;
        }
        const auto floats = static_cast<int64_t>(std::min(uint64_t{1} << 30, memoryLimit() / 16) / sizeof(float));
        widestBlock_ = std::min(kWidest, floats / columns);
    }

    Model model_;
    const Model& folded_;
    size_t feeds_;
    std::set<NodeId> withBlocks_;
    int64_t widestBlock_ = 0;
    IdVector<TensorId, bool> channelsFirst_;
    std::set<GradientPoint> points_;
    std::set<GradientPoint> rounded_;    // the activations that a quantizer may round
    std::vector<GradientPoint> twins_;   // operands that are left out of `rounded_`, since their tensor is in it
    std::map<TensorId, NodeId> layers_;  // the layers with weights, by their output once their norms are folded in
    std::map<GradientPoint, ActivationFisher> activations_;
    std::map<NodeId, LayerSums> sums_;
    std::map<GradientPoint, NodeId> blocked_;
};

}  // namespace

Fisher gatherFisher(const Model& source, const Sites& sites, const Recipe& recipe, const Samples& samples, size_t feeds,
                    const Engine& engine, const Progress& progress) {
    FisherGatherer gatherer(source, sites.model, recipe, std::min(feeds, samples.count));
    // A layer has about two points, so a model with more than about 10,000 layers gets no estimates.
    constexpr size_t kMostPoints = 20000;  // each takes 10 kB
    if (const size_t count = gatherer.points().size(); count == 0 || count > kMostPoints) return {};
    std::vector<size_t> order = spreadOrder(samples.count);
    order.resize(std::min(feeds, order.size()));
    const Engine runner = engine.forOnePass(samples.read(order[0]));
    OutputSeeds seeds(source, recipe.outputs);
    if (seeds.weighsOutputs()) {
        Session session(source, runner);
        for (const size_t index : order) seeds.observe(session.run(samples.read(index), {}, progress));
    }
    {
        // The pass keeps up to 640 MiB of activations, or a sixteenth of the memory limit, and recomputes the rest.
        BackwardPass pass(gatherer.model(), gatherer.points(), runner,
                          std::min(uint64_t{640} << 20, memoryLimit() / 16));
        for (size_t turn = 0; turn < order.size(); ++turn) {
            progress.report("Estimating each layer's sensitivity", turn, order.size());
            const Feed feed = samples.read(order[turn]);
            Labels labels;
            if (samples.annotationsOf) labels.annotations = samples.annotationsOf(order[turn]);
            concerning(samples.describe(order[turn]), [&] {
                pass.run(feed,
                         [&](const std::vector<Tensor>& outputs) { return seeds.draw(turn, feed, labels, outputs); },
                         std::bind_front(&FisherGatherer::add, &gatherer, turn), {progress.cancelled});
            });
            gatherer.noteBlockers(pass);
        }
    }
    releaseIdleBuffers();
    Fisher fisher = std::isfinite(seeds.unit()) ? gatherer.finish(seeds.unit()) : Fisher();
    fisher.feeds = order.size();
    fisher.isOfTokens = seeds.isOfTokens();
    return fisher;
}

}  // namespace ql
