#include "kernels/rotation.h"

#include <numeric>

#include "kernels/device/launch.h"

namespace ql {

Tensor Rotation::apply(const Tensor& x, const Shape& positions) const {
    const int64_t size = x.dim(3);
    require(x.type() == DType::Float32 && cosines.type() == x.type() && sines.type() == x.type() &&
                cosines.rank() == 2 && sines.shape() == cosines.shape() && 2 * cosines.dim(1) <= size,
            "rotary tables of {} do not fit heads of {}", cosines.shape(), size);
    require(std::ssize(positions) == x.dim(0) * x.dim(2), "{} positions do not fit shape {}", positions.size(),
            x.shape());
    if (x.size() == 0) return x;
    std::vector<int32_t> places;
    for (const int64_t position : positions) {
        require(position >= 0 && position < cosines.dim(0), "position {} is past the model's {}", position,
                cosines.dim(0));
        places.push_back(static_cast<int32_t>(device::narrowed(position)));
    }

    const int64_t rows = x.size() / size;
    const uint32_t pairs = device::narrowed(cosines.dim(1));
    const std::array tables{cosines.on(x.device()), sines.on(x.device()), Tensor::of(places).on(x.device())};
    Tensor result = x.plain().clone();
    const bool isWide = x.device() != nullptr && !isInterleaved && device::allowsLanes(x, std::gcd(pairs, size));
    const device::RotationTask task{rows * pairs / (isWide ? device::kWideLanes : 1),
                                    isWide,
                                    isInterleaved,
                                    result.data<float>(),
                                    tables[0].data<float>(),
                                    tables[1].data<float>(),
                                    tables[2].data<int32_t>(),
                                    device::narrowed(x.dim(1)),
                                    device::narrowed(x.dim(2)),
                                    device::narrowed(size),
                                    pairs};
    if (x.device() != nullptr) {
        x.device()->need(DeviceKernel::Rotation);
        device::launch(result, task);
        return result;
    }
    for (int64_t row = 0; row < rows; ++row) {
        const int64_t position = task.positionOf(row);
        for (uint32_t pair = 0; pair < pairs; ++pair) task.turn<1>(row, position, pair);
    }
    return result;
}

}  // namespace ql
