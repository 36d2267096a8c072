#include "core/project/tensor_values.h"
#include "core/capture/capture_reader.h"
#include "core/model/operators.h"
#include "kernels/movement.h"

namespace ql {
namespace {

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

/// The iterations of a loop are stacked if they have one shape. Otherwise only the last is returned.
Tensor valuesOfActivation(const OpenModel& open, const RunResult& run, TensorId tensor, uint64_t feed) {
    const std::vector<Tensor> iterations = CaptureReader(run.file, open.runnable()).values(tensor, feed);
    require(!iterations.empty(), "This feed's values were not kept, or it never reached the tensor.");
    const auto isAlike = [&](const Tensor& each) { return each.shape() == iterations[0].shape(); };
    return iterations.size() > 1 && std::ranges::all_of(iterations, isAlike) ? stack(iterations, 0) : iterations.back();
}

}  // namespace

TensorValues readValues(const Project& project, const OpenModel& open, TensorId tensor, uint64_t feed) {
    TensorValues read;
    try {
        if (open.constant[tensor]) {
            read = valuesOfWeight(open, tensor, project.engine);
        } else if (project.run) {
            read.values = valuesOfActivation(open, *project.run, tensor, feed);
        }
        require(isNumeric(read.values.type()), "It holds no numbers.");
    } catch (const Error& error) {
        read = {.problem = error.what()};
    }
    read.tensor = tensor;
    read.feed = feed;
    return read;
}

}  // namespace ql
