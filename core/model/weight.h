#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "core/support/key.h"

namespace ql {

class Weight;
using WeightPtr = std::shared_ptr<const Weight>;

/// A constant tensor, which any thread may use. It is read when first needed, and hashed at most once.
class Weight {
public:
    struct Extent {
        double greatest = 0;  // finite magnitude
        bool isFinite = true;
    };

    /// `key`, if given, stands for the content: that of what the value was made from, and how.
    explicit Weight(Tensor value, std::optional<Key> key = {});
    /// A droppable one is in memory only while someone holds its value, and is read again after that.
    Weight(DType type, Shape shape, std::function<Tensor()> read, bool isDroppable = false);
    /// The transpose of a matrix, which `read` makes.
    Weight(const WeightPtr& matrix, std::function<Tensor()> read);

    DType type() const { return type_; }
    const Shape& shape() const { return shape_; }
    int64_t size() const { return elementCount(shape_); }
    uint64_t storedBytes() const { return ceilDiv(size() * storedBits(type_), 8); }

    bool isLoaded() const;
    bool isDroppable() const { return isDroppable_; }
    /// Null unless it was made as one.
    const Weight* transposeOf() const { return transposeOf_.get(); }
    /// In float32, which is made when it is first needed.
    static WeightPtr widened(const WeightPtr& half);

    Tensor value() const;
    Key key() const;
    /// Of a weight of floats.
    Extent extent() const;

private:
    DType type_;
    Shape shape_;
    std::function<Tensor()> read_;
    bool isDroppable_ = false;
    WeightPtr transposeOf_;
    mutable std::recursive_mutex mutex_;
    mutable Tensor value_;
    mutable std::weak_ptr<Tensor> lent_;
    mutable std::weak_ptr<const Weight> widened_;
    mutable std::optional<Key> key_;
    mutable std::optional<Extent> extent_;
};

WeightPtr makeWeight(Tensor value);

}  // namespace ql
