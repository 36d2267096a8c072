#pragma once

#include <map>

#include "core/engine/session.h"

namespace ql {

/// Holds a session's device copies of host tensors, so that each tensor is uploaded only once.
class DeviceCopies {
public:
    explicit DeviceCopies(const Engine& engine) : engine_(engine) {}

    /// Returns the constant on the device. The copy is shared with other sessions through the weight store, under the
    /// content hash that `key` computes. A constant that the device has no room to keep is uploaded on every call.
    Tensor ofConstant(TensorId id, const Tensor& value, const std::function<Key()>& key);
    /// Returns the activation on the device. An earlier upload is reused if `value` still has the same buffer and
    /// shape.
    Tensor ofActivation(TensorId id, const Tensor& value);

    /// Frees the copies of activations whose host tensor is no longer referenced anywhere else.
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
