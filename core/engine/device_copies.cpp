#include "core/engine/device_copies.h"

#include "kernels/device/device.h"

namespace ql {

Tensor DeviceCopies::ofConstant(TensorId id, const Tensor& value, const std::function<Key()>& key) {
    Device* device = engine_.device.get();
    Tensor& kept = constants_[id];
    if (!kept.valid()) kept = engine_.store->get(key().with(device->name()), [&] { return device->keep(value); });
    return kept.on(device);
}

Tensor DeviceCopies::ofActivation(TensorId id, const Tensor& value) {
    if (value.device() != nullptr) return value.on(engine_.device.get());
    Copy& copy = activations_[id];
    if (!copy.source.valid() || copy.source.data() != value.data() || copy.source.shape() != value.shape())
        copy = {value, value.on(engine_.device.get())};
    return copy.onDevice;
}

void DeviceCopies::sweep() {
    std::erase_if(activations_, [](const auto& entry) { return entry.second.source.ownsBufferAlone(); });
}

}  // namespace ql
