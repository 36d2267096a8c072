#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "core/support/key.h"

namespace ql {

class Weight;
using WeightPtr = std::shared_ptr<const Weight>;

/// A constant tensor that any thread may use. Its value is read when first needed, and hashed at most once.
class Weight {
public:
    struct Extent {
        double greatest = 0;  // the largest absolute value among the finite elements
        bool isFinite = true;
    };

    /// Wraps a value that is already in memory. `key`, if given, is used instead of hashing the value; it must identify
    /// what the value was made from, and how.
    explicit Weight(Tensor value, std::optional<Key> key = {});
    /// Makes a weight that calls `read` when its value is first needed. A droppable weight stays in memory only while
    /// someone holds its value, and is read again after that.
    Weight(DType type, Shape shape, std::function<Tensor()> read, bool isDroppable = false);
    /// Makes the transpose of `matrix`, which `read` must compute. Its key and extent are derived from those of
    /// `matrix`.
    Weight(const WeightPtr& matrix, std::function<Tensor()> read);

    DType type() const { return type_; }
    const Shape& shape() const { return shape_; }
    int64_t size() const { return elementCount(shape_); }
    uint64_t storedBytes() const { return ceilDiv(size() * storedBits(type_), 8); }

    /// Whether the value is held in memory for good. This is always false for a droppable weight.
    bool isLoaded() const;
    bool isDroppable() const { return isDroppable_; }
    /// Returns the matrix that this weight was constructed as the transpose of, or null.
    const Weight* transposeOf() const { return transposeOf_.get(); }
    /// Returns a float32 version of `half`, which is converted when its value is first needed. Callers share the
    /// result.
    static WeightPtr widened(const WeightPtr& half);

    Tensor value() const;
    Key key() const;
    /// Returns the extent of a floating-point weight. It is computed once.
    Extent extent() const;

private:
    DType type_;
    Shape shape_;
    std::function<Tensor()> read_;
    bool isDroppable_ = false;
    WeightPtr transposeOf_;
    mutable std::recursive_mutex mutex_;
    mutable Tensor value_;
    mutable std::weak_ptr<Tensor> sharedValue_;
    mutable std::weak_ptr<const Weight> widened_;
    mutable std::optional<Key> key_;
    mutable std::optional<Extent> extent_;
};

WeightPtr makeWeight(Tensor value);

}  // namespace ql
