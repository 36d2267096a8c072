#include "core/samples/fit.h"

#include <cmath>

#include "core/task/tabular.h"
#include "core/task/token_feed.h"

namespace ql {
namespace {

bool fits(const Shape& shape, const ValueType& type) {
    return !type.dims || std::ranges::equal(shape, type.sizes(),
                                            [](int64_t size, int64_t wanted) { return wanted < 0 || size == wanted; });
}

std::string shapeRemedy(const Shape& shape, const ValueType& type) {
    if (shape.size() == 4 && fits({shape[0], shape[3], shape[1], shape[2]}, type))
        return "; it looks channels-last (NHWC), so save array.transpose(0, 3, 1, 2)";
    if (shape.size() == 4 && fits({shape[0], shape[2], shape[3], shape[1]}, type))
        return "; it looks channels-first (NCHW), so save array.transpose(0, 2, 3, 1)";
    return std::ssize(shape) + 1 == type.rank() ? "; an axis is missing, often the batch" : "";
}

bool holdsNan(const Tensor& given) {
    const Tensor values = given.to(DType::Float32);
    return std::ranges::any_of(values.span<const float>(), [](float value) { return std::isnan(value); });
}

}  // namespace

std::vector<std::optional<Array>> arraysForInputs(const Model& model, const std::vector<Array>& arrays) {
    const std::vector<TensorId> inputs = model.inputs();
    const Roles roles(model);
    size_t needed = 0;
    for (size_t i = 0; i < inputs.size(); ++i) needed += isSupplied(roles, i) ? 0 : 1;
    std::vector<std::optional<Array>> chosen;
    for (const TensorId input : inputs) {
        auto found = std::ranges::find(arrays, model[input].name, &Array::name);
        if (found == arrays.end() && isSupplied(roles, chosen.size())) {
            chosen.emplace_back();
            continue;
        }
        if (found == arrays.end() && needed == 1)
            found = arrays.size() == 1 ? arrays.begin() : std::ranges::find(arrays, "arr_0", &Array::name);
        if (found == arrays.end()) {
            std::vector<std::string> names;
            names.reserve(arrays.size());
            for (const Array& array : arrays)
                names.push_back(array.name.empty() ? "one unnamed array" : formatted("'{}'", array.name));
            invalid(
                "no array is named after input '{}' ({}); the samples have {}. Give one named array for each input, in "
                "a .npz or a dict",
                model[input].name, model[input].type.describe(), joinText(names));
        }
        require(found->problem.empty(), "the array for input '{}' cannot be used: {}", model[input].name,
                found->problem);
        chosen.emplace_back(*found);
    }
    return chosen;
}

Tensor fitInput(const Model& model, TensorId id, const Tensor& given) {
    const Value& input = model[id];
    const DType wanted = input.type.element == DType::Undefined ? given.type() : input.type.element;
    const auto refuse = [&](const std::string& why) {
        invalid("input '{}' takes {}, but the sample {}", input.name, input.type.describe(), why);
    };
    if (!fits(given.shape(), input.type))
        refuse(formatted("has shape {}{}", given.shape(), shapeRemedy(given.shape(), input.type)));
    if (isFloat(given.type()) && holdsNan(given) && !takesMissingValues(model, id))
        refuse("holds NaN; remove that sample, or fix the preprocessing");
    if (given.type() == wanted) return given;
    if (!isNumeric(wanted) || !isNumeric(given.type())) refuse(formatted("is {}", given.type()));
    if (isFloat(wanted) && given.type() == DType::UInt8)
        refuse("is uint8; scale the bytes as the model was trained (often to 0-1), and save them as floats");
    const Tensor converted = given.to(wanted);
    if (!isFloat(wanted) && converted.values<double>() != given.values<double>())
        refuse(formatted("holds {} values that {} cannot", given.type(), wanted));
    return converted;
}

}  // namespace ql
