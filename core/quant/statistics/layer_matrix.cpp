#include "core/quant/statistics/layer_matrix.h"

#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"

namespace ql {

bool LayerMatrix::fits(const Model& model, const Node& layer) {
    const Weight* weight = model.weightOf(layer.input(1));
    if (weight == nullptr || weight->type() != DType::Float32 || weight->size() == 0 ||
        model.weightOf(layer.input(0)) != nullptr)
        return false;
    const Shape& shape = weight->shape();
    if (layer.is("Conv"))
        return shape.size() > 2 && layer.integer("group", 1) > 0 && shape[0] % layer.integer("group", 1) == 0;
    return layer.isAny({"MatMul", "Gemm"}) && shape.size() == 2 && !layer.flag("transA");
}

LayerMatrix::LayerMatrix(const Model& model, const Node& layer)
    : shape(model.weightOf(layer.input(1))->shape()),
      isConv(layer.is("Conv")),
      columnsFirst(isConv || layer.flag("transB")),
      groups(isConv ? layer.integer("group", 1) : 1),
      taps(sizeFrom(shape, 2)),
      depth(columnsFirst ? sizeFrom(shape, 1) : shape[0]),
      columns(shape[columnsFirst ? 0 : 1]) {}

Tensor LayerMatrix::matrixOf(const Tensor& weights) const {
    return columnsFirst
               ? transpose(weights.reshaped({columns, depth / taps, taps}), {2, 1, 0}).reshaped({depth, columns})
               : weights;
}

Tensor LayerMatrix::weightsOf(const Tensor& matrix) const {
    return columnsFirst ? transpose(matrix.reshaped({taps, depth / taps, columns}), {2, 1, 0}).reshaped(shape) : matrix;
}

Tensor LayerMatrix::alongRow(const Tensor& values) const {
    if (!values.valid()) return values;
    return broadcastTo(values.reshaped({groups, 1, depth / taps}), {groups, taps, depth / taps})
        .reshaped({groups * depth});
}

Tensor LayerMatrix::alongInput(const Tensor& values) const {
    return values.valid() ? values.reshaped(alongAxis(channels(), 0, shape.size() - 1)) : values;
}

Tensor LayerMatrix::alongWeights(const Tensor& values) const {
    if (groups == 1) return values.reshaped(alongAxis(channels(), columnsFirst ? 1 : 0, shape.size()));
    Shape sizes = alongAxis(columns, 0, shape.size());
    sizes[1] = shape[1];
    return broadcastTo(values.reshaped({groups, 1, shape[1]}), {groups, columns / groups, shape[1]}).reshaped(sizes);
}

Tensor LayerMatrix::scaleInputs(const Tensor& matrix, const Tensor& factors) const {
    if (!factors.valid()) return matrix;
    const Tensor byGroup = transpose(alongRow(factors).reshaped({groups, depth, 1}), {1, 0, 2});
    return compute(Fn::Mul, matrix.reshaped({depth, groups, matrix.dim(1) / groups}), byGroup).reshaped(matrix.shape());
}

Tensor LayerMatrix::greatestByChannel(const Tensor& row) const {
    return reduce(row.reshaped({groups, taps, depth / taps}), {false, true, false}, Reduction::Max)
        .reshaped({channels()});
}

Tensor LayerMatrix::inputMagnitudes(const Tensor& matrix) const {
    const Tensor sizes = compute(Fn::Abs, matrix).reshaped({depth, groups, matrix.dim(1) / groups});
    return greatestByChannel(transpose(reduce(sizes, {false, false, true}, Reduction::Max), {1, 0, 2}));
}

}  // namespace ql
