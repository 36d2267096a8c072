#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "core/support/key.h"

namespace ql {

/// A constant tensor. It is read and hashed at most once, when first needed, from any thread.
class Weight {
public:
    /// `key`, if given, stands for the content: that of what the value was made from, and how.
    explicit Weight(Tensor value, std::optional<Key> key = {});
    Weight(DType type, Shape shape, std::function<Tensor()> read);

    DType type() const { return type_; }
    const Shape& shape() const { return shape_; }
    int64_t size() const { return elementCount(shape_); }
    uint64_t storedBytes() const { return ceilDiv(size() * storedBits(type_), 8); }

    bool isLoaded() const;
    Tensor value() const;
    Key key() const;

private:
    DType type_;
    Shape shape_;
    std::function<Tensor()> read_;
    mutable std::mutex mutex_;
    mutable Tensor value_;
    mutable std::optional<Key> key_;
};

using WeightPtr = std::shared_ptr<const Weight>;

WeightPtr makeWeight(Tensor value);

}  // namespace ql
