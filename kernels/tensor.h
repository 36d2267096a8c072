#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "kernels/dtype.h"
#include "kernels/shape.h"

namespace ql {

/// The order of elements in memory. A shape is always in ONNX's order, whatever the layout.
enum class Layout : uint8_t {
    Plain,
    ChannelsLast,  // axis 1 varies fastest: what convolutions make and prefer
};

class Device;

/// A typed, dense array. Copies share the buffer, so only its maker writes to it. It may be on a device: the general
/// kernels then work there, or throw Unsupported, and data() is not the CPU's to read.
class Tensor {
public:
    Tensor() = default;                                                                        // no value
    Tensor(DType type, Shape shape, Layout layout = Layout::Plain, Device* device = nullptr);  // uninitialised
    Tensor(DType type, Shape shape, std::shared_ptr<void> buffer);
    Tensor(const Tensor&);
    Tensor(Tensor&&) noexcept;
    Tensor& operator=(const Tensor&);
    Tensor& operator=(Tensor&&) noexcept;
    ~Tensor();

    static Tensor zeros(DType type, Shape shape, Device* device = nullptr);

    template <class T>
    static Tensor of(const std::vector<T>& values, Shape shape) {
        Tensor result(kDTypeOf<T>, std::move(shape));
        require(result.size() == values.size(), "{} values do not fill shape {}", values.size(), result.shape());
        std::ranges::copy(values, result.data<T>());
        return result;
    }
    template <class T>
    static Tensor of(const std::vector<T>& values) {
        return of(values, {static_cast<int64_t>(values.size())});
    }
    template <class T>
    static Tensor scalar(T value) {
        return of(std::vector<T>{value}, {});
    }

    bool valid() const { return buffer_ != nullptr; }
    DType type() const { return type_; }
    Layout layout() const { return layout_; }
    Device* device() const { return device_; }  // null for the CPU
    const Shape& shape() const { return shape_; }
    size_t rank() const { return shape_.size(); }
    int64_t dim(int64_t axis) const { return shape_[normalAxis(axis, rank())]; }
    int64_t size() const { return size_; }
    size_t byteSize() const { return size_ * elementSize(type_); }
    Shape strides() const;  // in elements, for each axis of shape()
    bool ownsBufferAlone() const { return buffer_.use_count() == 1; }
    bool mayBeOverwritten() const { return ownsBufferAlone() && !isBorrowed_; }

    template <class T = char>
    T* data() const {
        return static_cast<T*>(buffer_.get());
    }
    template <class T>
    std::span<T> span() const {
        return {data<T>(), static_cast<size_t>(size_)};
    }

    // Each of these returns the same buffer when there is nothing to do.
    Tensor on(Device* device) const;
    Tensor inLayout(Layout layout) const;
    Tensor plain() const { return inLayout(Layout::Plain); }
    Tensor reshaped(Shape shape) const;
    Tensor to(DType type) const;  // ONNX's Cast; keeps the layout

    /// The same bytes as another type of the same size.
    Tensor reinterpreted(DType type) const;
    Tensor clone() const;

    /// The elements in ONNX's order, converted.
    template <class T>
    std::vector<T> values() const {
        const Tensor converted = on(nullptr).plain().to(kDTypeOf<T>);
        return {converted.data<T>(), converted.data<T>() + size_};
    }
    template <class T>
    T item() const {
        require(size_ == 1, "expected one value, but the shape is {}", shape_);
        return *on(nullptr).to(kDTypeOf<T>).template data<T>();
    }

private:
    std::shared_ptr<void> buffer_;
    Shape shape_;
    int64_t size_ = 0;
    Device* device_ = nullptr;  // the buffer keeps it alive
    DType type_ = DType::Undefined;
    Layout layout_ = Layout::Plain;
    bool isBorrowed_ = false;  // whoever gave the buffer may hand it out again
};

/// The axes from the slowest in memory to the fastest.
Shape axisOrder(size_t rank, Layout layout);

}  // namespace ql
