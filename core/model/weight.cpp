#include "core/model/weight.h"

namespace ql {

Weight::Weight(Tensor value, std::optional<Key> key)
    : type_(value.type()), shape_(value.shape()), value_(std::move(value)), key_(key) {}

Weight::Weight(DType type, Shape shape, std::function<Tensor()> read)
    : type_(type), shape_(std::move(shape)), read_(std::move(read)) {}

bool Weight::isLoaded() const {
    const std::scoped_lock lock(mutex_);
    return value_.valid();
}

Tensor Weight::value() const {
    const std::scoped_lock lock(mutex_);
    if (!value_.valid()) value_ = read_();
    return value_;
}

Key Weight::key() const {
    const Tensor content = value();
    const std::scoped_lock lock(mutex_);
    if (!key_) key_ = Key().with(content);
    return *key_;
}

WeightPtr makeWeight(Tensor value) {
    value = value.plain();
    return std::make_shared<const Weight>(std::move(value));
}

}  // namespace ql
