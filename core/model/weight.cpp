#include "core/model/weight.h"

#include "kernels/statistics.h"

namespace ql {

Weight::Weight(Tensor value, std::optional<Key> key)
    : type_(value.type()), shape_(value.shape()), value_(std::move(value)), key_(key) {}

Weight::Weight(DType type, Shape shape, std::function<Tensor()> read, bool isDroppable)
    : type_(type), shape_(std::move(shape)), read_(std::move(read)), isDroppable_(isDroppable) {}

Weight::Weight(const WeightPtr& matrix, std::function<Tensor()> read)
    : Weight(matrix->type(), {matrix->shape()[1], matrix->shape()[0]}, std::move(read), matrix->isDroppable()) {
    transposeOf_ = matrix;
}

WeightPtr Weight::widened(const WeightPtr& half) {
    const std::scoped_lock lock(half->mutex_);
    WeightPtr wide = half->widened_.lock();
    if (!wide)
        half->widened_ = wide = std::make_shared<const Weight>(
            DType::Float32, half->shape(), [half] { return half->value().to(DType::Float32); }, half->isDroppable());
    return wide;
}

bool Weight::isLoaded() const {
    const std::scoped_lock lock(mutex_);
    return value_.valid();
}

Tensor Weight::value() const {
    const std::scoped_lock lock(mutex_);
    if (!isDroppable_) return value_.valid() ? value_ : value_ = read_();
    std::shared_ptr<Tensor> shared = sharedValue_.lock();
    if (!shared) sharedValue_ = shared = std::make_shared<Tensor>(read_());
    return {type_, shape_, std::shared_ptr<void>(shared, shared->data())};
}

Key Weight::key() const {
    if (transposeOf_) return transposeOf_->key().with("transposed");
    const std::scoped_lock lock(mutex_);
    if (!key_) key_ = Key().with(value());
    return *key_;
}

Weight::Extent Weight::extent() const {
    if (transposeOf_) return transposeOf_->extent();
    const std::scoped_lock lock(mutex_);
    if (!extent_) {
        const Tensor values = value().to(DType::Float32);
        const auto [low, high] = cpu::finiteRange(values);
        extent_ = {std::max({-low, high, 0.0F}), cpu::isAllFinite(values)};
    }
    return *extent_;
}

WeightPtr makeWeight(Tensor value) {
    value = value.plain();
    return std::make_shared<const Weight>(std::move(value));
}

}  // namespace ql
