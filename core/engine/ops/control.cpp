#include "core/engine/registry.h"
#include "kernels/movement.h"

namespace ql {
namespace {

using Tensors = std::vector<Tensor>;

GraphId bodyOf(const Call& call, std::string_view attribute, size_t inputs, size_t outputs) {
    const GraphId body = call.node.need<GraphId>(attribute);
    const Graph& graph = call.runner.model()[body];
    require(graph.inputs.size() >= inputs && graph.outputs.size() == outputs,
            "its {} has {} inputs and {} outputs, not {} and {}", attribute, graph.inputs.size(), graph.outputs.size(),
            inputs, outputs);
    return body;
}

/// Stacks the values that the iterations gave for one output of the body. If there were no iterations, returns an empty
/// tensor whose shape comes from the output's declared type.
Tensor stacked(const Call& call, GraphId body, size_t output, const Tensors& parts, int64_t axis) {
    if (!parts.empty()) return stack(parts, axis);
    const Model& model = call.runner.model();
    const ValueType& type = model[model[body].outputs[output]].type;
    Shape shape = type.sizes();
    std::ranges::replace(shape, -1, 0);
    shape.insert(shape.begin() + static_cast<int64_t>(normalAxis(axis, shape.size() + 1)), 0);
    return {type.element == DType::Undefined ? DType::Float32 : type.element, shape};
}

void branch(Call& call) {
    const GraphId body =
        bodyOf(call, call[0].item<int64_t>() != 0 ? "then_branch" : "else_branch", 0, call.outputs.size());
    call.outputs = call.runner.runGraph(body, {});
}

void loop(Call& call) {
    call.inputs.resize(std::max<size_t>(call.inputs.size(), 2));
    const size_t carried = call.inputs.size() - 2;
    require(call.outputs.size() >= carried, "it has fewer outputs than carried values");
    const GraphId body = bodyOf(call, "body", carried + 2, call.outputs.size() + 1);
    const int64_t trips = call.has(0) ? call[0].item<int64_t>() : INT64_MAX;
    const bool isConditional = call.has(1) || !call.has(0);
    Tensors state(call.inputs.begin() + 1, call.inputs.end());  // the condition, then the carried values
    const Model& model = call.runner.model();
    const auto asDeclared = [&](size_t input, int64_t value) {
        return Tensor::of(Shape{value}, Shape(std::max(model[model[body].inputs[input]].type.rank(), 0), 1));
    };
    if (!call.has(1)) state[0] = asDeclared(1, 1).to(DType::Bool);
    std::vector<Tensors> scans(call.outputs.size() - carried);
    for (int64_t trip = 0; trip < trips && (!isConditional || state[0].item<int64_t>() != 0); ++trip) {
        state.insert(state.begin(), asDeclared(0, trip));
        state = call.runner.runGraph(body, std::move(state));
        for (size_t i = 0; i < scans.size(); ++i) scans[i].push_back(state[1 + carried + i]);
        state.resize(1 + carried);
    }
    for (size_t i = 0; i < call.outputs.size(); ++i)
        call.give(i < carried ? state[1 + i] : stacked(call, body, 1 + i, scans[i - carried], 0), i);
}

void scan(Call& call) {
    const int64_t scanned = call.node.need<int64_t>("num_scan_inputs");
    require(scanned > 0 && scanned <= call.inputs.size() && call.outputs.size() + scanned >= call.inputs.size(),
            "num_scan_inputs does not fit its inputs and outputs");
    const size_t carried = call.inputs.size() - scanned;
    const GraphId body = bodyOf(call, "body", call.inputs.size(), call.outputs.size());
    const auto setting = [&](std::string_view attribute, size_t i) {
        const Shape values = call.node.integers(attribute);
        return i < values.size() ? values[i] : 0;
    };
    const int64_t length = call[carried].dim(setting("scan_input_axes", 0));
    Tensors state(call.inputs.begin(), call.inputs.end() - scanned);
    std::vector<Tensors> scans(call.outputs.size() - carried);
    for (int64_t step = 0; step < length; ++step) {
        for (int64_t i = 0; i < scanned; ++i) {
            const Tensor& input = call[carried + i];
            state.push_back(select(input, normalAxis(setting("scan_input_axes", i), input.rank()),
                                   setting("scan_input_directions", i) != 0 ? length - 1 - step : step));
        }
        state = call.runner.runGraph(body, std::move(state));
        for (size_t i = 0; i < scans.size(); ++i) scans[i].push_back(state[carried + i]);
        state.resize(carried);
    }
    for (size_t i = 0; i < carried; ++i) call.give(state[i], i);
    for (size_t i = 0; i < scans.size(); ++i) {
        if (setting("scan_output_directions", i) != 0) std::ranges::reverse(scans[i]);
        call.give(stacked(call, body, carried + i, scans[i], setting("scan_output_axes", i)), carried + i);
    }
}

}  // namespace

Operators controlOperators() {
    constexpr unsigned kTraits = kAnyLayout | kAnyType | kPassesOpaque;
    return {
        {"If", branch, kTraits},
        {"Loop", loop, kTraits},
        {"Scan", scan, kTraits, nullptr, [](const Node& node) { return node.opset >= 9; }},
    };
}

}  // namespace ql
