#include "core/quant/emit/fix_shapes.h"

#include "core/model/inference.h"

namespace ql {
namespace {

bool isOpen(const ValueType& type) { return !type.dims || std::ranges::count(type.sizes(), -1) > 0; }

/// Whether any of the first few feeds has other shapes than `first`.
bool shapesVary(const Samples& samples, const Feed& first) {
    constexpr size_t kLookedAt = 16;
    for (size_t index = 1; index < std::min(samples.count, kLookedAt); ++index)
        if (!std::ranges::equal(first, samples.read(index), {}, &Tensor::shape, &Tensor::shape)) return true;
    return false;
}

void inferAgain(Model& model) {
    for (Value& value : model.values)
        if (isOpen(value.type) && value.type.element != DType::Opaque) value.info.clear();
    inferTypes(model);
}

}  // namespace

void fixDimensions(Model& model, const DimensionSizes& dims) {
    if (sizesFor(model, dims).empty()) return;
    for (const TensorId id : model.inputs()) {
        Value& input = model[id];
        if (!input.type.dims) continue;
        for (size_t axis = 0; Dim& dim : *input.type.dims) {
            const auto given = dims.find(dimensionName(dim, axis++));
            if (dim.size >= 0 || given == dims.end()) continue;
            dim = {given->second};
            input.info.clear();
        }
    }
    inferAgain(model);
}

std::string fixShapes(Model& model, const DimensionSizes& dims, const Samples* samples) {
    const std::vector<TensorId> inputs = model.inputs();
    if (std::ranges::none_of(inputs, [&](TensorId id) { return isOpen(model[id].type); })) return "";
    const Feed feed = samples != nullptr ? samples->read(0) : Feed();
    DimensionSizes unused = dims;
    std::set<std::string> sampled;
    std::vector<std::string> shapes;
    for (size_t index = 0; index < inputs.size(); ++index) {
        Value& input = model[inputs[index]];
        if (!isOpen(input.type)) continue;
        require(input.type.dims || samples != nullptr, "input '{}' has no shape; give samples", input.name);
        if (!input.type.dims) input.type.dims.emplace(feed[index].rank());
        for (size_t axis = 0; Dim& dim : *input.type.dims) {
            const std::string name = dimensionName(dim, axis);
            if (dim.size < 0 && !dims.contains(name)) {
                require(samples != nullptr, "the size of {} in input '{}' is open; give samples{}", name, input.name,
                        dim.symbol.empty() ? "" : formatted(", or --dim {}=SIZE", name));
                sampled.insert(name);
            }
            unused.erase(name);
            if (dim.size < 0) dim = {dims.contains(name) ? dims.at(name) : feed[index].shape()[axis]};
            ++axis;
        }
        input.info.clear();
        shapes.push_back(formatted("{} is {}", input.name, input.type.shapeText()));
    }
    for (const auto& [name, size] : unused) invalid("no input has a dimension named '{}'", name);
    inferAgain(model);
    if (sampled.empty()) return joinText(shapes);
    return formatted(
        "{}, as in the first feed{}", joinText(shapes),
        shapesVary(*samples, feed)
            ? formatted(". Other feeds differ, and must be padded or cut to fit; --dim chooses other sizes for {}",
                        joinText({sampled.begin(), sampled.end()}))
            : "");
}

}  // namespace ql
