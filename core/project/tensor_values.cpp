#include "core/project/tensor_values.h"

#include <numeric>
#include "core/capture/capture_reader.h"
#include "core/capture/watch.h"
#include "core/model/operators.h"
#include "core/samples/picture.h"
#include "core/samples/picture_input.h"
#include "core/samples/picture_samples.h"
#include "kernels/expression.h"
#include "kernels/movement.h"

namespace ql {
namespace {

/// The iterations of a loop are stacked if they have one shape. Otherwise only the last is returned.
Tensor joined(const std::vector<Tensor>& iterations) {
    if (iterations.empty()) return {};
    const auto isAlike = [&](const Tensor& each) { return each.shape() == iterations[0].shape(); };
    return iterations.size() > 1 && std::ranges::all_of(iterations, isAlike) ? stack(iterations, 0) : iterations.back();
}

bool canRunAgain(const Project& project) {
    return project.samples && project.hasWeights && project.records() != nullptr;
}

/// Gives the values of one activation: from the capture where that has kept them, and else by running the model.
class ActivationSource {
public:
    ActivationSource(const Project& project, const OpenModel& open, TensorId tensor)
        : project_(project), tensor_(tensor), capture_(project.run->file, open.runnable()) {}

    /// The result is invalid if there are no values.
    Tensor at(uint64_t feed, const Progress& progress) {
        if (std::ranges::count(project_.run->keptFeeds, feed) > 0) return joined(capture_.values(tensor_, feed));
        if (!canRunAgain(project_) || feed >= project_.samples->count) return {};
        // As an output, the tensor spares the nodes after it. One in a subgraph can only be observed.
        const bool isInner = (*project_.model)[tensor_].graph != kMainGraph;
        if (!session_)
            session_.emplace(*project_.model, project_.engine,
                             isInner ? SessionOptions{.observed = {tensor_}} : SessionOptions{.outputs = {{tensor_}}});
        std::vector<Tensor> iterations;
        const auto keep = [&](TensorId, const Tensor& value) { iterations.push_back(value.on(nullptr).plain()); };
        const std::vector<Tensor> outputs = session_->run(project_.samples->read(feed), keep, progress);
        return isInner ? joined(iterations) : outputs.front();
    }

private:
    const Project& project_;
    TensorId tensor_;
    CaptureReader capture_;
    std::optional<Session> session_;
};

Tensor errorOf(const Project& project, const Plan& plan, const TensorValues& read, const Progress& progress) {
    std::vector<Tensor> iterations;
    const auto keep = [&](TensorId, const Tensor& value) { iterations.push_back(value.on(nullptr).plain()); };
    WatchedSession(plan, {read.tensor}, project.engine).run(project.samples->read(read.feed), keep, progress);
    const Tensor other = joined(iterations);
    if (!other.valid() || other.shape() != read.values.shape()) return {};
    return compute(Fn::Sub, other.to(DType::Float32), read.values.to(DType::Float32));
}

/// Shows a picture that came as an array, with its values stretched from black to white. `pixels` has its 1 or 3
/// channels first or last.
SampleView viewOfArray(Tensor pixels) {
    const auto isColour = [](int64_t size) { return size == 1 || size == 3; };
    if (pixels.rank() != 3 || pixels.size() == 0 || !(isColour(pixels.dim(0)) || isColour(pixels.dim(2)))) return {};
    pixels = (isColour(pixels.dim(2)) ? pixels : transpose(pixels, {1, 2, 0})).to(DType::Float32);
    pixels = thumbnailOf(broadcastTo(pixels, {pixels.dim(0), pixels.dim(1), 3}));
    const auto [least, greatest] = cpu::finiteRange(pixels);
    if (least >= greatest) return {};
    Program program;
    return {
        .picture =
            evaluate((load(program, pixels) - least) * (255 / (greatest - least)), DType::Float32).to(DType::UInt8)};
}

void addSamples(const Project& project, TensorValues& read) {
    constexpr int64_t kMostShown = 16;
    const Samples& samples = *project.samples;
    const Model& model = *project.model;
    const Feed feed = samples.read(read.feed);
    read.sampleName = samples.describe(read.feed);
    if (feed.empty() || (!samples.show && !takesPictures(model))) return;
    const std::vector<TensorId> inputs = model.inputs();
    const Tensor& input =
        samples.show ? feed.front() : feed.at(std::ranges::find(inputs, pictureInputOf(model)) - inputs.begin());
    const bool hasRows =
        samples.show ? samples.hasSampleInEachRow && input.rank() > 1 && input.rank() != 3 : input.rank() == 4;
    for (int64_t row = 0; row < (hasRows ? std::min(input.dim(0), kMostShown) : 1); ++row)
        read.samples.push_back(samples.show ? samples.show(read.feed, row).second
                                            : viewOfArray(hasRows ? select(input, 0, row) : input));
}

}  // namespace

TensorValues valuesOfWeight(const OpenModel& open, TensorId tensor, const Engine& engine) {
    const Model& model = *open.model;
    const WeightPtr& weight = model[tensor].weight;
    require(open.hasWeights || (weight && weight->isLoaded()), "A capture holds no weights.");
    TensorValues read{.values = weight ? weight->value() : evaluateConstants(model, {tensor}, engine).front()};
    const std::vector<NodeId>& readers = open.uses.readers[tensor];
    const bool isMultiplied = !readers.empty() && isConvOrMatMul(model[readers[0]]);
    const size_t axis = isMultiplied ? weightChannelAxis(model[readers[0]], read.values.rank()) : 0;
    read.record = recordAlong(read.values, read.values.rank() > 0 ? static_cast<int>(axis) : -1);
    return read;
}

TensorValues readValues(const Project& project, const OpenModel& open, TensorId tensor, uint64_t feed, const Plan* plan,
                        const Progress& progress) {
    TensorValues read;
    try {
        if (open.constant[tensor]) read = valuesOfWeight(open, tensor, project.engine);
        read.tensor = tensor;
        read.feed = feed;
        if (!open.constant[tensor] && project.run) {
            read.values = ActivationSource(project, open, tensor).at(feed, progress);
            require(read.values.valid(), "This sample's values were not kept, or it never reached the tensor.");
        }
        require(isNumeric(read.values.type()), "It holds no numbers.");
        if (open.constant[tensor] || !canRunAgain(project) || feed >= project.samples->count) return read;
        addSamples(project, read);
        if (plan != nullptr) read.error = errorOf(project, *plan, read, progress);
    } catch (const Error& error) {
        read = {.tensor = tensor, .feed = feed, .problem = error.what()};
    }
    return read;
}

RangesBySample rangesBySample(const Project& project, const OpenModel& open, TensorId tensor,
                              const Progress& progress) {
    const Samples* samples = canRunAgain(project) ? project.samples.get() : nullptr;
    std::vector<uint64_t> feeds = project.run->keptFeeds;
    if (samples != nullptr) {
        feeds.resize(std::min(project.run->records->feeds, samples->count));
        std::iota(feeds.begin(), feeds.end(), 0);
    }
    // The rows of a value are samples if every feed has as many rows as its first input.
    const std::vector<TensorId> inputs = project.model->inputs();
    const Shape input = inputs.empty() ? Shape() : project.run->records->tensors[inputs[0]].shapes.greatest;
    const bool hasRows = samples != nullptr && samples->hasSampleInEachRow && input.size() > 1;

    ActivationSource source(project, open, tensor);
    RangesBySample ranges{tensor};
    for (size_t done = 0, number = 0; const uint64_t feed : feeds) {
        progress.report("Running", done++, feeds.size());
        const Tensor value = source.at(feed, progress);
        if (!value.valid() || !isNumeric(value.type())) continue;
        const int64_t rows = hasRows && value.rank() > 0 && value.dim(0) == input[0] ? input[0] : 1;
        for (int64_t row = 0; row < rows; ++row) {
            const auto [least, greatest] =
                cpu::finiteRange((rows > 1 ? select(value, 0, row) : value).to(DType::Float32));
            RangesBySample::Sample sample{feed,
                                          number++,
                                          samples != nullptr ? samples->describe(feed) : formatted("sample {}", feed),
                                          {},
                                          {least, greatest}};
            if (samples != nullptr && samples->show && (rows > 1 || samples->kind == SampleKind::Text)) {
                const auto [name, view] = samples->show(feed, row);
                std::tie(sample.name, sample.words) = std::tie(name, view.words);
            }
            if (least <= greatest) ranges.samples.push_back(std::move(sample));
        }
    }
    std::ranges::stable_sort(ranges.samples, std::greater(), &RangesBySample::Sample::magnitude);
    return ranges;
}

}  // namespace ql
