#pragma once

#include <map>

#include "core/engine/session.h"

namespace ql {

/// A session's copies on the device of tensors that are on the CPU, so that each crosses the bus once.
class DeviceCopies {
public:
    explicit DeviceCopies(const Engine& engine) : engine_(engine) {}

    /// It goes through the store, under the key of its content.
    Tensor ofConstant(TensorId id, const Tensor& value, const std::function<Key()>& key);
    Tensor ofActivation(TensorId id, const Tensor& value);

    /// Drops the copies of the activations that nothing else holds.
    void sweep();
    void dropActivations() { activations_.clear(); }
    void dropConstants() { constants_.clear(); }

private:
    struct Copy {
        Tensor source, onDevice;
    };

    const Engine& engine_;
    std::map<TensorId, Tensor> constants_;
    std::map<TensorId, Copy> activations_;
};

}  // namespace ql
