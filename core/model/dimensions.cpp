#include "core/model/dimensions.h"

#include "core/support/numbers.h"

namespace ql {

std::string dimensionName(const Dim& dim, size_t axis) {
    return dim.symbol.empty() ? formatted("axis {}", axis) : dim.symbol;
}

std::vector<OpenDimension> openDimensionsOf(const Model& model) {
    std::vector<OpenDimension> open;
    for (const TensorId input : model.inputs()) {
        const std::vector<Dim> dims = model[input].type.dims.value_or(std::vector<Dim>());
        for (size_t axis = 0; axis < dims.size(); ++axis)
            if (const std::string name = dimensionName(dims[axis], axis);
                dims[axis].size < 0 && std::ranges::count(open, name, &OpenDimension::name) == 0)
                open.push_back({name, input, axis});
    }
    return open;
}

DimensionSizes sizesFor(const Model& model, const DimensionSizes& sizes) {
    DimensionSizes own;
    for (const OpenDimension& open : openDimensionsOf(model))
        if (sizes.contains(open.name)) own[open.name] = sizes.at(open.name);
    return own;
}

void checkDimensionNames(const Model& model, const DimensionSizes& sizes) {
    std::vector<std::string> names;
    std::ranges::transform(openDimensionsOf(model), std::back_inserter(names), &OpenDimension::name);
    for (const auto& [name, size] : sizes)
        require(std::ranges::count(names, name) > 0, "no input has a dimension named '{}'; {}", name,
                names.empty() ? "all sizes are fixed" : "the open ones are " + joinText(names));
}

bool fitsInputs(const Model& model, const Feed& feed) {
    return std::ranges::equal(model.inputs(), feed, [&](TensorId input, const Tensor& value) {
        const auto fits = [](int64_t declared, int64_t size) { return declared < 0 || declared == size; };
        return !model[input].type.dims || std::ranges::equal(model[input].type.sizes(), value.shape(), fits);
    });
}

DimensionSizes parseDimensions(const std::vector<std::string>& words) {
    DimensionSizes sizes;
    for (const std::string& word : words) {
        const size_t equals = word.rfind('=');
        require(equals != std::string::npos, "--dim: '{}' is not of the form NAME=SIZE", word);
        sizes[word.substr(0, equals)] = parseCount(word.substr(equals + 1), "--dim");
    }
    return sizes;
}

}  // namespace ql
