#include "core/samples/random.h"

#include <cmath>
#include <numbers>
#include <random>

#include "core/model/dimensions.h"
#include "core/task/token_feed.h"

namespace ql {
namespace {

/// Chooses the shape of an input's noise. Unless `dims` gives it, a dynamic dimension is 1 for the batch, 0 for the
/// length of a cache, 224 in an input of four axes, which is taken to be a picture, and 64 elsewhere.
Shape chooseShape(const Value& input, Role role, const std::map<std::string, int64_t>& dims) {
    require(input.type.dims && isNumeric(input.type.element),
            "no noise can be made for input '{}', which is {}; give real samples", input.name, input.type.describe());
    Shape shape;
    for (const Dim& dim : *input.type.dims) {
        const auto given = dims.find(dimensionName(dim, shape.size()));
        const bool isPastLength = role == Role::Past && std::ssize(shape) == input.type.rank() - 2;
        const int64_t usual = isPastLength                                                     ? 0
                              : shape.empty() || dim.symbol.find("batch") != std::string::npos ? 1
                              : input.type.rank() == 4                                         ? 224
                                                                                               : 64;
        shape.push_back(dim.size >= 0 ? dim.size : given != dims.end() ? given->second : usual);
    }
    return shape;
}

/// Integers are drawn from [least, least + count).
struct IntegerRange {
    int64_t least, count;
};

/// Chooses a range of integers that is safe for an input: token ids within the vocabulary, ones for a mask or a scalar,
/// and indices within the smallest table that a Gather looks the input up in.
IntegerRange validIntegers(const Model& model, TensorId input, int64_t vocabulary) {
    if (vocabulary > 0) return {0, vocabulary};
    if (model[input].name.find("mask") != std::string::npos || model[input].type.rank() == 0) return {1, 1};
    int64_t rows = INT64_MAX;
    for (const Node& node : model.nodes) {
        const Weight* table = node.is("Gather") && node.input(1) == input ? model.weightOf(node.input(0)) : nullptr;
        if (table != nullptr)
            rows = std::min(rows, table->shape()[normalAxis(node.integer("axis", 0), table->shape().size())]);
    }
    return {0, rows != INT64_MAX ? std::max<int64_t>(rows, 1) : model.typeOf(input) == DType::UInt8 ? 256 : 2};
}

/// Makes random values for one input: standard normal for floats, and uniform for integers and masks. The distributions
/// are computed here, because those of <random> differ between standard libraries, while its generators do not.
Tensor noise(const Model& model, TensorId input, const Shape& shape, int64_t vocabulary, std::mt19937_64& generator) {
    const auto uniform = [&] { return std::ldexp(static_cast<double>(generator() >> 11), -53); };
    const IntegerRange integers = validIntegers(model, input, vocabulary);
    const bool isNormal = isFloat(model.typeOf(input)) && model[input].name.find("mask") == std::string::npos;
    const Tensor values(DType::Float64, shape);
    for (double& value : values.span<double>()) {
        const double first = uniform();
        value = isNormal
                    ? std::sqrt(-2 * std::log1p(-first)) * std::cos(2 * std::numbers::pi * uniform())
                    : static_cast<double>(integers.least) + std::floor(first * static_cast<double>(integers.count));
    }
    return values.to(model.typeOf(input));
}

}  // namespace

Samples randomSamples(const ModelPtr& model, size_t count, const std::map<std::string, int64_t>& dims) {
    std::vector<Shape> shapes;
    const Roles roles(*model);
    for (const TensorId input : model->inputs())
        shapes.push_back(chooseShape((*model)[input], roles.inputs[shapes.size()], dims));
    checkDimensionNames(*model, dims);
    const auto read = [model, shapes, roles](size_t index) {
        std::mt19937_64 generator(index);
        Feed feed;
        for (const TensorId input : model->inputs()) {
            const size_t i = feed.size();
            const bool isGenerated =
                isSupplied(roles, i) && (roles.inputs[i] != Role::Past || elementCount(shapes[i]) == 0);
            feed.push_back(isGenerated ? Tensor()
                                       : noise(*model, input, shapes[i],
                                               roles.inputs[i] == Role::Tokens ? roles.vocabulary : 0, generator));
        }
        return feed;
    };
    return {count, read, [](size_t index) { return formatted("random[{}]", index); }, true};
}

}  // namespace ql
