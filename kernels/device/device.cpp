#include "kernels/device/device.h"

#include <bit>

#include "kernels/device/chain_kernels.h"
#include "kernels/device/kernels.h"

namespace ql {

Device::Device(std::string name, std::unique_ptr<device::Driver> driver)
    : name_(std::move(name)), driver_(std::move(driver)), chains_(std::make_unique<device::ChainKernels>()) {}

Device::~Device() { emptyPool(); }

std::string Device::description() const { return driver_->description(); }
void Device::attach(std::unique_ptr<device::Solver> solver) { solver_ = std::move(solver); }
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
    if (memory != nullptr) inUse_ += size;
    lock.unlock();
    if (memory == nullptr) failForMemory(formatted("it has no room for {} more", byteText(bytes)));
    return {memory, [self = shared_from_this(), size](void* released) {
                const std::scoped_lock returning(self->mutex_);
                self->pool_.emplace(size, released);
                self->inUse_ -= size;
            }};
}

Tensor Device::keep(const Tensor& constant) {
    std::unique_lock lock(mutex_);
    const bool fits = inUse_ + (constant.device() == this ? 0 : constant.byteSize()) <= driver_->capacity() / 3 * 2;
    if (!fits) leftOut_ += constant.byteSize();
    lock.unlock();
    return constant.on(fits ? this : nullptr);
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

std::vector<Tensor> fetchTogether(std::vector<Tensor> tensors) {
    std::vector<device::Span> spans;
    std::vector<Tensor*> fetched;
    for (Tensor& tensor : tensors) {
        const bool isPacked = tensor.device() != nullptr && tensor.device()->has(DeviceKernel::Movement);
        tensor = isPacked ? tensor.plain() : tensor.on(nullptr).plain();
        if (!isPacked) continue;
        spans.push_back({tensor, 0, tensor.byteSize()});
        fetched.push_back(&tensor);
    }
    const std::vector<std::shared_ptr<void>> buffers = spans.size() > 1 ? device::fetch(spans) : decltype(buffers)();
    for (size_t i = 0; i < fetched.size(); ++i)
        *fetched[i] =
            buffers.empty() ? fetched[i]->on(nullptr) : Tensor(fetched[i]->type(), fetched[i]->shape(), buffers[i]);
    return tensors;
}

}  // namespace ql
