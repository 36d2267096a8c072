#include "kernels/device/device.h"

#include <bit>

#include "kernels/device/chain_kernels.h"

namespace ql {

Device::Device(std::string name, std::unique_ptr<device::Driver> driver)
    : name_(std::move(name)), driver_(std::move(driver)), chains_(std::make_unique<device::ChainKernels>()) {}

Device::~Device() { emptyPool(); }

std::string Device::description() const { return driver_->description(); }
void Device::synchronize() const { driver_->synchronize(); }

void Device::emptyPool() {
    for (const auto& [size, memory] : pool_) driver_->release(memory);
    pool_.clear();
}

std::shared_ptr<void> Device::allocate(size_t bytes) {
    // Eight sizes to each doubling, so that feeds of unequal shapes reuse each other's buffers.
    const size_t step = std::max<size_t>(std::bit_floor(bytes) / 8, 256);
    const size_t size = std::max((bytes + step - 1) / step * step, step);
    std::unique_lock lock(mutex_);
    const auto pooled = pool_.extract(size);
    void* memory = pooled ? pooled.mapped() : driver_->allocate(size);
    if (memory == nullptr) {
        emptyPool();
        memory = driver_->allocate(size);
    }
    lock.unlock();
    if (memory == nullptr) failForMemory(formatted("it has no room for {} more", byteText(bytes)));
    return {memory, [self = shared_from_this(), size](void* released) {
                const std::scoped_lock returning(self->mutex_);
                self->pool_.emplace(size, released);
            }};
}

void Device::failForMemory(const std::string& reason) const {
    fail(ErrorKind::Io, "{} is out of memory: {}; use a smaller batch, or the CPU", name_, reason);
}

void Device::withRoom(const std::function<void()>& call) {
    try {
        return call();
    } catch (const Error&) {
        throw;
    } catch (const std::runtime_error&) {  // of any kind: a library may report a lack of memory as a failed launch
        const std::scoped_lock lock(mutex_);
        emptyPool();
    }
    try {
        call();
    } catch (const device::OutOfMemory& failure) {
        failForMemory(failure.what());
    }
}

void Device::need(DeviceKernel kernel, DType type) const {
    if (!has(kernel, type)) unsupported("this kernel is turned off on {}", name_);
}

Pending<Tensor> startDownload(const Tensor& x) {
    if (x.device() == nullptr || x.size() == 0) return [host = x.on(nullptr)] { return host; };
    struct Transfer {
        Tensor source;  // declared first, and so released last
        std::function<void(void*)> finish;
    };
    return [transfer = std::make_shared<Transfer>(x, x.device()->driver().startDownload(x.data(), x.byteSize()))] {
        Tensor host(transfer->source.type(), transfer->source.shape(), transfer->source.layout());
        transfer->finish(host.data());
        return host;
    };
}

}  // namespace ql
