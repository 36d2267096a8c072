#include "core/quant/solve/sequence.h"

#include "core/quant/rounding/block_rounding.h"
#include "core/quant/solve/paired_run.h"
#include "core/quant/solve/site_problem.h"
#include "core/quant/statistics/work.h"
#include "core/samples/samples.h"
#include "kernels/buffer_pool.h"
#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"
#include "kernels/system_limits.h"

namespace ql {
namespace {

/// How much of the error in its inputs a layer tries to take back. All of it would overfit.
constexpr float kStrength = 0.5F;

// Every eighth feed, up to four in all, is left out of the fit. Those feeds decide whether the result is kept, and the
// export reports its score on them. A sequence therefore needs at least eight feeds.
constexpr size_t kHoldOutEvery = 8;
constexpr size_t kMostHeldOut = 4;

bool isHeldOutTurn(size_t turn) {
    return turn % kHoldOutEvery == kHoldOutEvery - 1 && turn / kHoldOutEvery < kMostHeldOut;
}

/// A layer to fit again, with the index of its entry in Solution::solved.
struct Member {
    NodeId id;
    size_t entry;
};

/// Returns the blockwise layers by the first layer of their site. A tied layer keeps its weights, which are a table
/// too.
std::map<NodeId, std::vector<Member>> membersOf(const Solution& solution) {
    std::map<NodeId, std::vector<Member>> members;
    for (size_t entry = 0; entry < solution.solved.size(); ++entry) {
        const SolvedSite& solved = solution.solved[entry];
        for (const NodeId id : solved.layers)
            if (const auto layer = solved.solution->layers.find(id);
                layer != solved.solution->layers.end() && layer->second.weights.blocks.levels &&
                solution.sites->model[id].graph == kMainGraph && !solution.sites->tied.contains(id))
                members[solved.site->layers[0]].push_back({id, entry});
    }
    return members;
}

Tensor rowsOf(const Tensor& x, int64_t width) { return x.reshaped({x.size() / width, width}); }

/// The weighted sums over all rows that one site's layers are fitted from. A row's drift is the FP32 model's input less
/// the quantized model's, followed by the same difference in the residual stream. The two
/// matrices may be on a device.
struct Moments {
    Gram gram;     // of the quantized model's input
    Tensor cross;  // that input, transposed, times the drift
    Tensor mean;   // of that input, as one row
    Tensor meanDrift;
    int64_t rows = 0;
};

class SequenceSolver {
public:
    SequenceSolver(const Draft& draft, Solution& solution, const std::vector<size_t>& turns,
                   const std::vector<Feed>& feeds)
        : draft_(draft),
          solution_(solution),
          model_(solution.sites->model),
          uses_(model_),
          constant_(constantTensors(model_)),
          turns_(turns),
          run_(model_, feeds, draft.engine) {}

    /// `earlier` marks the nodes before the site's first layer.
    void solve(const std::vector<Member>& members, const IdVector<NodeId, bool>& earlier, const Progress& progress) {
        const TensorId input = model_[members[0].id].input(0);
        if (constant_[input]) return;
        const TensorId residual = members.size() == 1 ? residualOf(members[0].id, earlier) : TensorId();
        run_.advanceTo(residual.valid() ? std::vector{input, residual} : std::vector{input}, progress);
        const Moments moments = momentsOf(members, input, residual);
        if (moments.rows == 0) return;
        const Tensor pull = solveDamped(moments.gram, 0.1, moments.cross);
        if (!pull.valid() || !cpu::isAllFinite(pull.on(nullptr))) return;
        std::map<size_t, std::vector<NodeId>> byEntry;
        for (const Member& member : members) byEntry[member.entry].push_back(member.id);
        for (const auto& [entry, layers] : byEntry) refit(solution_.solved[entry], layers, moments, pull, progress);
    }

private:
    /// Returns the tensor that the layer's result is added to, if that is known before the layer runs.
    TensorId residualOf(NodeId layer, const IdVector<NodeId, bool>& earlier) const {
        TensorId result = model_[layer].output();
        for (NodeId reader; (reader = uses_.soleReader(model_, result)).valid(); result = model_[reader].output()) {
            const Node& node = model_[reader];
            if (node.is("Reshape")) continue;
            const bool isSkipNorm = node.domain == "com.microsoft" && node.op.starts_with("Skip");
            if (!node.is("Add") && !isSkipNorm) break;
            const TensorId other = node.input(node.input(0) == result ? 1 : 0);
            if (!constant_[other])
                return model_[other].producer.valid() && earlier[model_[other].producer] ? other : TensorId();
            if (isSkipNorm) break;
        }
        return {};
    }

    /// Returns the square root of each row's weight, as a column for each feed. Where the gradient of every given feed
    /// is known, their rows mostly count by that. The model's own texts come after those, and have no gradients.
    std::vector<Tensor> emphasesOf(const std::vector<Member>& members, const std::vector<PairedRun::Pair>& inputs,
                                   int64_t depth) const {
        constexpr double kShareOfSize = 0.1;
        std::vector<Tensor> emphases;
        std::vector<Tensor> gradients;
        double total = 0;
        double count = 0;
        for (size_t feed = 0; feed < inputs.size(); ++feed) {
            const int64_t rows = inputs[feed].quantized.size() / depth;
            emphases.push_back(rows > 0 ? tokenEmphasis(rowsOf(inputs[feed].quantized, depth)) : Tensor());
            if (feed >= turns_.size()) continue;
            Tensor sum = Tensor::zeros(DType::Float32, {rows, 1});
            for (const Member& member : members) {
                const LayerFisher* own = draft_.plan.fisher ? draft_.plan.fisher->find(member.id) : nullptr;
                const bool isKnown =
                    own != nullptr && turns_[feed] < own->rows.size() && std::ssize(own->rows[turns_[feed]]) == rows;
                sum = sum.valid() && isKnown ? compute(Fn::Add, sum, Tensor::of(own->rows[turns_[feed]], {rows, 1}))
                                             : Tensor();
            }
            if (!sum.valid()) continue;
            gradients.push_back(sum);
            total += reduce(sum, {true, true}, Reduction::Sum).item<double>();
            count += static_cast<double>(rows);
        }
        for (size_t feed = 0; gradients.size() == turns_.size() && total > 0 && feed < turns_.size(); ++feed) {
            if (!emphases[feed].valid()) continue;
            Program program;
            const Expr size = load(program, emphases[feed]);
            emphases[feed] = evaluate(
                compute(Fn::Sqrt, load(program, gradients[feed]) * (count / total) + size * size * kShareOfSize),
                DType::Float32);
        }
        return emphases;
    }

    std::span<const SortedFactor> outputBlocksOf(NodeId layer) const {
        const LayerFisher* own = draft_.plan.fisher ? draft_.plan.fisher->find(layer) : nullptr;
        return own != nullptr ? own->outputBlocks : std::span<const SortedFactor>();
    }

    bool takesBias(NodeId id, const LayerSolution& layer) const {
        return layer.offset.valid() || layer.correction.valid() || solution_.sites->biased.contains(id);
    }

    Moments momentsOf(const std::vector<Member>& members, TensorId input, TensorId residual) const {
        const LayerMatrix layout(model_, model_[members[0].id]);
        const std::vector<PairedRun::Pair>& inputs = run_.valuesOf(input);
        const std::vector<Tensor> emphases = emphasesOf(members, inputs, layout.depth);
        const auto isUsable = [&](size_t feed) {
            return emphases[feed].valid() && inputs[feed].exact.shape() == inputs[feed].quantized.shape();
        };
        const auto fitsResult = [&](const PairedRun::Pair& sum, const PairedRun::Pair& x) {
            return sum.exact.shape() == sum.quantized.shape() && sum.exact.rank() > 0 &&
                   sum.exact.dim(-1) == layout.columns &&
                   sum.exact.size() / layout.columns == x.exact.size() / layout.depth;
        };
        const bool hasResidual = residual.valid() && std::ranges::equal(run_.valuesOf(residual), inputs, fitsResult);
        const int64_t width = layout.depth + (hasResidual ? layout.columns : 0);
        Device* device = algebraDevice(draft_.engine.device.get(), layout.depth);
        Moments moments{.cross = Tensor::zeros(DType::Float32, {layout.depth, width}, device),
                        .mean = Tensor::zeros(DType::Float32, {1, layout.depth}),
                        .meanDrift = Tensor::zeros(DType::Float32, {1, width})};
        std::vector<Tensor> shares(inputs.size());
        double total = 0;
        for (size_t feed = 0; feed < inputs.size(); ++feed) {
            if (!isUsable(feed)) continue;
            shares[feed] = compute(Fn::Mul, emphases[feed], emphases[feed]);
            total += reduce(shares[feed], {true, true}, Reduction::Sum).item<double>();
            addTransposedProduct(moments.mean, shares[feed], rowsOf(inputs[feed].quantized, layout.depth));
        }
        const Tensor unit = Tensor::scalar(static_cast<float>(1 / total));
        moments.mean = compute(Fn::Mul, moments.mean, unit);
        // Where biases can absorb the mean error, the rows are centred, so that GPTQ spends nothing on it.
        const bool centres = std::ranges::all_of(members, [&](const Member& member) {
            return takesBias(member.id, solution_.solved[member.entry].solution->layers.at(member.id));
        });
        for (size_t feed = 0; feed < inputs.size(); ++feed) {
            if (!isUsable(feed)) continue;
            const auto driftOf = [&](const PairedRun::Pair& pair, int64_t columns) {
                Program program;
                return evaluate(
                    (load(program, rowsOf(pair.exact, columns)) - load(program, rowsOf(pair.quantized, columns))) *
                        load(program, emphases[feed]),
                    DType::Float32);
            };
            Tensor drift = driftOf(inputs[feed], layout.depth);
            if (hasResidual) drift = concat({drift, driftOf(run_.valuesOf(residual)[feed], layout.columns)}, 1);
            const Tensor plain = rowsOf(inputs[feed].quantized, layout.depth);
            const Tensor rows =
                compute(Fn::Mul, centres ? compute(Fn::Sub, plain, moments.mean) : plain, emphases[feed]).on(device);
            moments.gram.add(rows);
            addTransposedProduct(moments.cross, rows, drift);
            if (centres) addTransposedProduct(moments.meanDrift, emphases[feed], drift);
            moments.rows += rows.dim(0);
        }
        moments.meanDrift = compute(Fn::Mul, moments.meanDrift, unit);
        return moments;
    }

    /// Returns kStrength × the change that these columns of the weights see in `drift`, which has a drift in each row.
    static Tensor effectOf(const Tensor& drift, const Tensor& columns, int64_t first) {
        const int64_t depth = columns.dim(0);
        Tensor effect = multiplyMatrices(narrow(drift, 1, 0, depth), columns);
        if (drift.dim(1) > depth) effect = compute(Fn::Add, effect, narrow(drift, 1, depth + first, columns.dim(1)));
        return compute(Fn::Mul, effect, Tensor::scalar(kStrength)).on(nullptr);
    }

    void refit(SolvedSite& solved, const std::vector<NodeId>& layers, const Moments& moments, const Tensor& pull,
               const Progress& progress) {
        SiteSolution site = *solved.solution;
        const int64_t depth = moments.mean.dim(1);
        const Tensor scale = site.rescale.scale.valid() ? site.rescale.scale.reshaped({depth, 1})
                                                        : broadcastTo(Tensor::scalar(1.0F), {depth, 1});
        Program program;
        const Gram gram{
            evaluate(load(program, moments.gram.sums) / load(program, scale) / load(program, scale.reshaped({depth})),
                     DType::Float32)};
        const Tensor energies = gram.diagonal();
        const Gptq gptq(gram, gptqDamping(depth, moments.rows));
        for (const NodeId id : layers) {
            LayerSolution& layer = site.layers.at(id);
            const LayerMatrix layout(model_, model_[id]);
            const BlockMatrix& before = layer.weights.blocks.matrix;
            const WeightFormat format{.bits = before.bits, .block = before.block, .hasZeros = before.zeros.valid()};
            const BlockMatrix matrix =
                BlockMatrix::blank(layout.columns, depth, format.block, format.bits, format.hasZeros);
            std::vector<Tensor> stored;
            std::vector<Tensor> biases;
            std::vector<Tensor> corrections;
            const std::span<const SortedFactor> outputs = outputBlocksOf(id);
            const int64_t width = outputs.empty() ? 1 : std::ssize(outputs[0].order);
            const auto roundPart = [&](int64_t first, const Tensor& columns) {
                progress.stopIfCancelled();
                // A pruned weight stays zero, which sparse kernels rely on.
                Program aim;
                const Expr own = load(aim, columns);
                const Tensor wanted =
                    evaluate(where(own, (own + load(aim, effectOf(pull, columns, first))) * load(aim, scale), 0),
                             DType::Float32);
                Grid grid = format.grid();
                cpu::fitBlocks(grid, wanted, energies);
                Tensor levels = gptq.round(
                    wanted, grid,
                    outputs.empty() ? outputs : outputs.subspan(first / width, ceilDiv(columns.dim(1), width)));
                if (!levels.valid()) levels = cpu::roundToNearest(wanted, grid);
                matrix.put(first, levels, grid.scales, grid.zeros);
                const Tensor error = compute(
                    Fn::Sub, columns, stored.emplace_back(compute(Fn::Div, cpu::dequantize(levels, grid), scale)));
                biases.push_back(compute(Fn::Add, cpu::multiplyGroups(moments.mean, error, 1),
                                         effectOf(moments.meanDrift, columns, first)));
                corrections.push_back(
                    site.rescale.shift.valid()
                        ? compute(Fn::Sub, biases.back(),
                                  cpu::multiplyGroups(site.rescale.shift.reshaped({1, depth}), error, 1))
                        : biases.back());
            };
            ColumnReader(*model_.weightOf(model_[id].input(1)), layout.columnsFirst).forEachPart(roundPart, width);
            const bool isBiased = takesBias(id, layer);
            if (isBiased) layer.correction = layer.fullCorrection = concat(corrections, 1).reshaped({layout.columns});
            layer.weights.blocks = {matrix, makeWeight(matrix.levels)};
            layer.steps.push_back({Algorithm::Sequence});
            run_.quantize(id, layout.weightsOf(concat(stored, 1)),
                          isBiased ? concat(biases, 1).reshaped({layout.columns}) : Tensor());
        }
        solved.solution = std::make_shared<const SiteSolution>(std::move(site));
    }

    const Draft& draft_;
    Solution& solution_;
    const Model& model_;
    Uses uses_;
    IdVector<TensorId, bool> constant_;
    const std::vector<size_t>& turns_;
    PairedRun run_;
};

}  // namespace

SequenceFeeds SequenceFeeds::of(const Draft& draft, const Solution& solution, bool mixesOwnText) {
    // The limits of `auto`. Recovery `best` takes every feed that has gradients, within four times the memory.
    constexpr double kMacsToSpend = 5e12;  // in one pass
    constexpr double kMostSurplus = 8;     // times the feeds that are needed
    constexpr double kBytesToKeep = 1e9;
    constexpr double kOwnTokens = 8192;
    const Recipe& recipe = draft.plan.recipe;
    const std::map<NodeId, std::vector<Member>> members = membersOf(solution);
    if (members.size() < 2 || !draft.records->samples || draft.records->samples->stream ||
        recipe.rounding == WeightRounding::Nearest ||
        std::ranges::count(draft.plan.decisions, Precision::W4, &Decision::precision) == 0)
        return {};
    const Model& model = solution.sites->model;
    double bytes = 0;  // that one feed keeps, for the widest input and as much again beside it, in both models
    double leastFeeds = kHoldOutEvery;
    double rows = 1;  // of one feed
    for (const auto& [first, layers] : members) {
        const double values = elementsOf(model, model[first].input(0), draft.records);
        const auto depth = static_cast<double>(LayerMatrix(model, model[first]).depth);
        bytes = std::max(bytes, 4 * sizeof(float) * values);
        rows = std::max(rows, values / depth);
        leastFeeds = std::max(leastFeeds, 2 * depth * depth / values);  // two rows for each weight of a column
    }
    const bool isBest = recipe.recovery == Recovery::Best;
    const double room = std::min(kBytesToKeep * (isBest ? 4 : 1), static_cast<double>(memoryLimit()) / 4);
    const double affordable =
        std::min(room / bytes, isBest ? HUGE_VAL : kMacsToSpend / totalMacs(macsOf(model, draft.records)));
    const double own = mixesOwnText ? std::min(kOwnTokens * (isBest ? 2 : 1) / rows, affordable / 2) : 0;  // as feeds
    double count = std::min(static_cast<double>(draft.records->samples->count), affordable - own);
    if (!isBest) {
        count = std::min(count, kMostSurplus * leastFeeds);
    } else if (draft.plan.fisher && draft.plan.fisher->feeds > 0) {
        count = std::min(count, static_cast<double>(draft.plan.fisher->feeds));
    }
    if (count < kHoldOutEvery || count + own < leastFeeds) return {};
    SequenceFeeds feeds{.ownTokens = static_cast<int64_t>(own * rows)};
    for (size_t turn = 0; turn < static_cast<size_t>(count); ++turn)
        (isHeldOutTurn(turn) ? feeds.heldOut : feeds.fitted).push_back(turn);
    return feeds;
}

std::vector<size_t> feedsHeldOutOfSequence(const Plan& plan, size_t count) {
    const auto isInSequence = [](const auto& layer) {
        return std::ranges::count(layer.second, Algorithm::Sequence, &RecoveryStep::algorithm) > 0;
    };
    std::vector<size_t> feeds;
    if (std::ranges::none_of(plan.recoveries, isInSequence)) return feeds;
    for (size_t turn = 0; const size_t index : spreadOrder(count))
        if (isHeldOutTurn(turn++)) feeds.push_back(index);
    return feeds;
}

Solution solveInSequence(const Draft& draft, Solution solution, const SequenceFeeds& feeds, const Samples& ownText,
                         const Progress& progress) {
    const Samples& samples = *draft.records->samples;
    const std::vector<size_t> order = spreadOrder(samples.count);
    std::vector<Feed> inputs;
    inputs.reserve(feeds.fitted.size() + ownText.count);
    for (const size_t turn : feeds.fitted) inputs.push_back(samples.read(order[turn]));
    for (size_t i = 0; i < ownText.count; ++i) inputs.push_back(ownText.read(i));
    solution.ownTexts = ownText.count;
    const std::map<NodeId, std::vector<Member>> members = membersOf(solution);
    const Model& model = solution.sites->model;
    SequenceSolver solver(draft, solution, feeds.fitted, std::exchange(inputs, {}));
    IdVector<NodeId, bool> earlier(model.nodes.size());
    for (size_t done = 0; const NodeId id : model[kMainGraph].nodes) {
        if (const auto site = members.find(id); site != members.end()) {
            progress.report("Solving the layers in sequence", done++, members.size());
            solver.solve(site->second, earlier, {progress.cancelled});
        }
        earlier[id] = true;
    }
    releaseIdleBuffers();
    return solution;
}

}  // namespace ql
