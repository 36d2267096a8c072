#include "app/python/arrays.h"

#include <nanobind/ndarray.h>

#include "core/samples/npy.h"

namespace nb = nanobind;

namespace ql::python {
namespace {

nb::dlpack::dtype dlpackTypeOf(DType type) {
    using Code = nb::dlpack::dtype_code;
    Code code = type == DType::Bool ? Code::Bool : Code::Float;
    if (isInteger(type)) code = integerLimits(type).first < 0 ? Code::Int : Code::UInt;
    return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * elementSize(type)), 1};
}

}  // namespace

nb::object toNumpy(const Tensor& tensor) {
    auto held = std::make_unique<Tensor>(forNumpy(tensor));
    const Tensor& values = *held;
    const nb::capsule owner(held.release(), [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
    const std::vector<size_t> shape(values.shape().begin(), values.shape().end());
    return nb::ndarray<nb::numpy, nb::ro>(values.data(), shape.size(), shape.data(), owner, nullptr,
                                          dlpackTypeOf(values.type()))
        .cast();
}

Tensor fromNumpy(nb::handle array) {
    using View = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
    const auto held = std::make_shared<const View>(nb::cast<View>(array));
    const Shape shape(held->shape_ptr(), held->shape_ptr() + held->ndim());
    for (const DType type : {DType::Float32, DType::Float64, DType::Float16, DType::Int8, DType::Int16, DType::Int32,
                             DType::Int64, DType::UInt8, DType::UInt16, DType::UInt32, DType::UInt64, DType::Bool}) {
        if (dlpackTypeOf(type) != held->dtype()) continue;
        if (held->size() == 0) return {type, shape};
        // A tensor never writes to a buffer that it was given.
        return {type, shape, std::shared_ptr<void>(held, const_cast<void*>(held->data()))};  // NOLINT(*-const-cast)
    }
    unsupported("the array's type is none that a model takes");
}

}  // namespace ql::python
