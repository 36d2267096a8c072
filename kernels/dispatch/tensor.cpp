#include "kernels/tensor.h"

#include <cstring>
#include <numeric>

#include "kernels/buffer_pool.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/device/kernels.h"
#include "kernels/movement.h"
#include "kernels/reference/cast.h"

namespace ql {
namespace {

bool layoutsCoincide(const Shape& shape) { return shape.size() < 3 || shape[1] == 1 || sizeFrom(shape, 2) == 1; }

std::shared_ptr<void> allocateElements(DType type, int64_t count) {
    if (type == DType::String) {
        requireMemory(count * sizeof(std::string));
        const auto strings = std::make_shared<std::vector<std::string>>(std::max<int64_t>(count, 1));
        return {strings, strings->data()};
    }
    if (elementSize(type) == 0) unsupported("a tensor cannot hold {} values", type);
    return allocateBuffer(count * elementSize(type));
}

}  // namespace

Shape axisOrder(size_t rank, Layout layout) {
    Shape order(rank);
    std::iota(order.begin(), order.end(), 0);
    if (layout == Layout::ChannelsLast && rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    return order;
}

Tensor::Tensor(DType type, Shape shape, Layout layout, Device* device) : Tensor(type, std::move(shape), nullptr) {
    if (device != nullptr && ((!isNumeric(type) && type != DType::Float8E4M3) || size_ > INT32_MAX))
        unsupported("a device cannot hold {} {}", type, shape_);
    buffer_ = device != nullptr ? device->allocate(byteSize()) : allocateElements(type, size_);
    device_ = device;
    if (layout != Layout::Plain && !layoutsCoincide(shape_)) layout_ = layout;
}

Tensor::Tensor(DType type, Shape shape, std::shared_ptr<void> buffer)
    : buffer_(std::move(buffer)),
      shape_(std::move(shape)),
      size_(elementCount(shape_)),
      type_(type),
      isBorrowed_(true) {}

// Out of line: inlined into every operator, these would double the time to compile.
Tensor::Tensor(const Tensor&) = default;
Tensor::Tensor(Tensor&&) noexcept = default;
Tensor& Tensor::operator=(const Tensor&) = default;
Tensor& Tensor::operator=(Tensor&&) noexcept = default;
Tensor::~Tensor() = default;

Tensor Tensor::zeros(DType type, Shape shape, Device* device) {
    Tensor result(type, std::move(shape), Layout::Plain, device);
    if (device != nullptr) {
        device::clear(result);
    } else if (type != DType::String) {
        std::memset(result.data(), 0, result.byteSize());
    }
    return result;
}

Shape Tensor::strides() const {
    if (layout_ == Layout::Plain) return plainStrides(shape_);
    const Shape order = axisOrder(rank(), layout_);
    Shape result(rank());
    int64_t stride = 1;
    for (size_t i = rank(); i-- > 0; stride *= shape_[order[i]]) result[order[i]] = stride;
    return result;
}

Tensor Tensor::on(Device* device) const {
    if (device == device_ || !valid()) return *this;
    Tensor result(type_, shape_, layout_, device);
    device::transfer(device != nullptr ? on(nullptr) : *this, result);
    return result;
}

Tensor Tensor::inLayout(Layout layout) const {
    if (layout == layout_ || layoutsCoincide(shape_)) return *this;
    Tensor result = transpose(*this, axisOrder(rank(), layout));
    result.shape_ = shape_;
    result.layout_ = layout;
    return result;
}

Tensor Tensor::reshaped(Shape shape) const {
    require(elementCount(shape) == size_, "cannot reshape {} to {}", shape_, shape);
    Tensor result = plain();
    result.shape_ = std::move(shape);
    return result;
}

Tensor Tensor::to(DType type) const {
    if (type == type_ || !valid()) return *this;
    if (device_ != nullptr) return device::cast(*this, type);
    constexpr int64_t kWorthVectors = 64;
    if (size_ >= kWorthVectors && fitsFloat32(type_) && (type == DType::Float32 || isHalf(type))) {
        Program copy;
        copy.load(*this);
        return cpu::evaluate(copy, type);
    }
    Tensor result(type, shape_, layout_);
    reference::cast(data(), type_, result.data(), type, size_);
    return result;
}

Tensor Tensor::reinterpreted(DType type) const {
    require(storedBits(type) == storedBits(type_) && storedBits(type) > 0, "cannot read {} bits as {}", type_, type);
    Tensor result = *this;
    result.type_ = type;
    return result;
}

Tensor Tensor::clone() const {
    Tensor result(type_, shape_, layout_, device_);
    copyElements(*this, 0, result, 0, size_);
    return result;
}

}  // namespace ql
