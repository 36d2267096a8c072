#include "core/task/evidence.h"
#include "core/support/names.h"
#include "core/task/makers.h"
#include "kernels/movement.h"

namespace ql {

bool Evidence::nameContains(size_t output, std::initializer_list<std::string_view> words) const {
    const std::string name = lowerCase(nameOf(output));
    return std::ranges::any_of(words, [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

bool Evidence::isProducedBy(size_t output, std::initializer_list<std::string_view> ops) const {
    const Node* maker = makerOf(model, model.outputs()[output]);
    return maker != nullptr && maker->isAny(ops);
}

std::vector<Tensor> rowOf(std::vector<Tensor> values, int64_t row, int64_t rows) {
    for (Tensor& value : values)
        if (rows > 1 && value.rank() > 0 && value.dim(0) == rows) value = narrow(value, 0, row, 1);
    return values;
}

Tensor channelsFirst(const Tensor& value) {
    if (value.size() == 0 || value.rank() < 3 || value.rank() > 4) return {};
    Tensor floats = value.to(DType::Float32);
    if (value.rank() == 3) return floats.reshaped({value.dim(0), 1, value.dim(1), value.dim(2)});
    const bool areLast =
        value.dim(3) < std::min(value.dim(1), value.dim(2)) && (value.dim(3) <= 4 || value.dim(1) == value.dim(2));
    return areLast && value.dim(1) > 4 ? transpose(floats, {0, 3, 1, 2}) : floats;
}

}  // namespace ql
