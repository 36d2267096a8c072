#include "core/capture/made_up_samples.h"

#include "core/model/dimensions.h"
#include "core/model/summary.h"
#include "core/task/roles.h"
#include "core/task/token_feed.h"
#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/timing.h"

namespace ql {
namespace {

using Dims = std::map<std::string, int64_t>;

Feed absoluteValues(Feed feed) {
    for (Tensor& input : feed)
        if (isFloat(input.type())) input = compute(Fn::Abs, input);
    return feed;
}

/// Sets the dynamic length of each [batch, length] input whose element type passes `test`, unless `dims` already has
/// it.
Dims withLength(const Model& model, Dims dims, bool (*test)(DType), int64_t length) {
    for (const TensorId id : model.inputs())
        if (const ValueType& type = model[id].type; test(type.element) && type.rank() == 2 && type.sizes()[1] < 0)
            dims.try_emplace(dimensionName(type.dims->back(), 1), length);
    return dims;
}

/// Builds the decoding step that follows `feed` for a merged decoder: one more token, with the KV cache taken from
/// `outputs`. This exercises the branch that an empty cache does not reach.
Feed nextStep(const Model& model, const Roles& roles, const Feed& feed, const std::vector<Tensor>& outputs) {
    Feed next = feed;
    for (size_t i = 0; i < next.size(); ++i) {
        if (roles.inputs[i] == Role::Tokens) next[i] = narrow(feed[i], 1, 0, 1);
        if (isSupplied(roles, i) || roles.inputs[i] == Role::TokenTypes) next[i] = {};
        if (roles.presents.contains(i)) next[i] = outputs[roles.presents.at(i)];
    }
    return completeFeed(model, roles, std::move(next));
}

/// Whether some float output has values, but no finite one.
bool hasUselessOutput(const std::vector<Tensor>& outputs) {
    return std::ranges::any_of(outputs, [](const Tensor& output) {
        return isFloat(output.type()) && output.size() > 0 && recordAlong(output, -1).statistics.count == 0;
    });
}

/// Runs the model on each feed, and returns the feeds as samples. Throws if a run fails or gives an output with no
/// finite value. With `isUnsigned`, float inputs are replaced by their absolute values.
Samples validatedSamples(const ModelPtr& model, const Samples& noise, bool isUnsigned, const Engine& engine,
                         const Progress& progress) {
    constexpr double kLoopSeconds = 60;  // a Loop may never end on such inputs
    const Roles roles(*model);
    const bool isMerged = roles.find(Role::UsesCache) && roles.find(Role::Tokens) && !roles.presents.empty();
    const bool loops = std::ranges::any_of(model->nodes, [](const Node& node) { return node.is("Loop"); });
    const Stopwatch watch;
    const Progress limited{[&] {
        require(!loops || watch.seconds() < kLoopSeconds, "it does not end within a minute");
        return progress.cancelled && progress.cancelled();
    }};
    const auto feeds = std::make_shared<std::vector<Feed>>();
    Session session(*model, engine.forOnePass(noise.read(0)));
    for (std::vector<Tensor> outputs; feeds->size() < noise.count;) {
        const size_t index = feeds->size();
        progress.report("Trying made-up inputs", index, noise.count);
        feeds->push_back(isMerged && index % 2 == 1 ? nextStep(*model, roles, feeds->back(), outputs)
                         : isUnsigned               ? absoluteValues(noise.read(index))
                                                    : noise.read(index));
        outputs = session.run(feeds->back(), {}, limited);
        require(!hasUselessOutput(outputs), "an output is NaN or infinite throughout");
    }
    return {feeds->size(), [feeds](size_t index) { return (*feeds)[index]; },
            [](size_t index) { return formatted("made-up input {}", index); }, true};
}

}  // namespace

Samples makeUpSamples(const ModelPtr& model, const Dims& dims, const Engine& engine, const Progress& progress) {
    constexpr int64_t kLargeModel = 50'000'000;  // parameters; a large model also has large outputs, so fewer feeds do
    const std::string source = parameterCount(*model) > kLargeModel ? "random:4" : "random:8";
    std::vector<Dims> sizes{dims};
    // The default length of 64 is too short for an audio model's strides, and may be too long for a short context.
    for (const Dims& other : {withLength(*model, dims, isFloat, 16000), withLength(*model, dims, isInteger, 8)})
        if (other != dims) sizes.push_back(other);
    std::optional<Error> first;
    for (const Dims& each : sizes) {
        for (const bool isUnsigned : {false, true}) {  // a logarithm or a square root needs non-negative inputs
            try {
                return validatedSamples(model, openSamples(model, {.source = source, .dims = each}), isUnsigned, engine,
                                        progress);
            } catch (const Error& error) {
                if (!isCausedByInput(error)) throw;
                if (!first) first = error;
            }
        }
    }
    throw Error(*first);
}

}  // namespace ql
