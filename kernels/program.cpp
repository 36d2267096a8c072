#include "kernels/program.h"

namespace ql {

int Program::load(Tensor input) {
    if (input.shape() != shape_) shape_ = broadcastShapes(shape_, input.shape());
    inputs_.push_back(std::move(input));
    return apply(Fn::Load, static_cast<int>(inputs_.size()) - 1);
}

int Program::add(const Instruction& instruction) {
    code_.push_back(instruction);
    return static_cast<int>(code_.size()) - 1;
}

int Program::rounded(int value, DType type) {
    return isHalf(type) ? apply(type == DType::Float16 ? Fn::RoundToFloat16 : Fn::RoundToBFloat16, value) : value;
}

void Program::finish(int value) {
    if (value + 1 != code_.size()) add(Instruction(code_[value]));
}

Tensor Program::allocateResult(DType type, Device* device) const {
    const bool channelsLast = std::ranges::any_of(inputs_, [&](const Tensor& input) {
        return input.layout() == Layout::ChannelsLast && input.shape() == shape_;
    });
    const Layout layout = channelsLast ? Layout::ChannelsLast : Layout::Plain;
    const bool suits = spare_.valid() && spare_.type() == type && spare_.shape() == shape_ && spare_.layout() == layout;
    return suits && spare_.device() == device ? spare_ : Tensor(type, shape_, layout, device);
}

StridedWalk walkAlong(const Tensor& input, const Tensor& result) {
    if (input.size() == 1) return {{result.size()}, {0}};
    if (input.shape() == result.shape() && input.layout() == result.layout()) return {{result.size()}, {1}};
    const Shape byAxis = broadcastStrides(input.shape(), input.strides(), result.shape());
    Shape sizes;
    Shape strides;
    for (const int64_t axis : axisOrder(result.rank(), result.layout())) {
        sizes.push_back(result.shape()[axis]);
        strides.push_back(byAxis[axis]);
    }
    return {sizes, strides};
}

}  // namespace ql
