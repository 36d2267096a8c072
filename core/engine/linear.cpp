#include "core/engine/linear.h"

#include <utility>

#include "core/engine/windows.h"
#include "kernels/device/kernels.h"
#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

ConvShape convShape(const Node& node, const Shape& x, const Shape& w) {
    const int64_t groups = node.integer("group", 1);
    const bool transposed = node.is("ConvTranspose");
    require(x.size() >= 3 && w.size() == x.size() && groups > 0 && groups <= std::max<int64_t>(w[0], 1) &&
                w[0] % groups == 0 && x[1] == (transposed ? w[0] : w[1] * groups),
            "weights of {} in {} do not fit an input of {}", w, countText(groups, "group"), x);
    const Shape kernel(w.begin() + 2, w.end());
    return {x[0],
            x[1],
            transposed ? w[1] * groups : w[0],
            groups,
            (transposed ? transposedWindow : slidingWindow)(node, x, kernel),
            transposed};
}

/// Encodes every property of the operands that a kernel is specialised for, as the key of Linear's kernel cache.
Shape signatureOf(const Operands& o) {
    Shape signature = o.x.shape();
    signature.insert(signature.end(), o.w.shape().begin(), o.w.shape().end());
    const bool symmetric = std::ranges::all_of(o.wZero, [](int zero) { return zero == 0; });
    for (const bool holds :
         {o.bias.valid(), o.residual.valid(), o.xZero != 0, o.resultZero != 0, symmetric, o.mayRound})
        signature.push_back(holds ? 1 : 0);
    for (const DType type : {o.x.type(), o.w.type(), o.result}) signature.push_back(static_cast<int64_t>(type));
    signature.insert(signature.end(), {static_cast<int64_t>(o.x.rank()), o.x.device() != nullptr ? 1 : 0});
    return signature;
}

}  // namespace

Linear::Linear(const Node& node)
    : convolution_(node.op.find("Conv") != std::string::npos ? &node : nullptr),
      xTransposed_(node.flag("transA")),
      wTransposed_(node.flag("transB") || node.flag(kReadsTransposed)) {}

void Linear::prepare(const Tensor& x, const Tensor& w) {
    if (shape_.index() != 0 && x.shape() == x_ && w.shape() == w_) return;
    shape_ = {};
    x_ = x.shape();
    w_ = w.shape();
    if (convolution_ != nullptr) {
        result_ = shape_.emplace<ConvShape>(convShape(*convolution_, x_, w_)).resultShape();
        return;
    }
    Shape left = x_.size() == 1 ? Shape{1, x_[0]} : x_;
    if (xTransposed_ && x_.size() > 1) std::swap(left[left.size() - 2], left.back());
    const MatMulShape shape(left, w_.size() == 1 ? Shape{w_[0], 1} : w_, wTransposed_);
    result_ = shape.resultShape();
    if (x_.size() == 1) result_.erase(result_.end() - 2);
    if (w_.size() == 1) result_.pop_back();
    shape_ = shape;
}

int64_t Linear::channels() const {
    return convolution_ != nullptr ? std::get<ConvShape>(shape_).outChannels : std::get<MatMulShape>(shape_).columns;
}

int64_t Linear::weightAxis() const {
    if (const auto* conv = std::get_if<ConvShape>(&shape_)) return !conv->transposed ? 0 : conv->groups == 1 ? 1 : -1;
    return w_.size() < 2 ? -1 : std::ssize(w_) - (wTransposed_ ? 2 : 1);
}

bool Linear::isChannelVector(const Shape& shape) const {
    const size_t fromEnd = convolution_ != nullptr ? result_.size() - 1 : 1;
    return w_.size() > 1 && shape.size() >= fromEnd && shape.size() <= result_.size() &&
           shape[shape.size() - fromEnd] == channels() && elementCount(shape) == channels();
}

/// Computes a matrix product of integers wider than 8 bits in integer arithmetic, since float64 would not be exact.
Tensor Linear::multiplyWide(const Operands& operands) const {
    if (convolution_ != nullptr || operands.x.device() != nullptr)
        unsupported("there is no such kernel for {}", operands.x.type());
    const MatMulShape& shape = std::get<MatMulShape>(shape_);
    return forEachMatrix(shape, operands, [&](const Operands& one) {
        const Tensor w = shape.transposed ? one.w : transpose(one.w, {1, 0});
        const Tensor products = compute(Fn::Mul, one.x.reshaped({shape.rows, 1, shape.depth}), w);
        return reduce(products, {false, false, true}, Reduction::Sum);
    });
}

NamedProduct Linear::makeProduct(const Operands& operands) const {
    const bool isOnDevice = operands.x.device() != nullptr;
    if (const auto* conv = std::get_if<ConvShape>(&shape_))
        return (isOnDevice ? device::makeConvolution : cpu::makeConvolution)(*conv, operands);
    return (isOnDevice ? device::makeMatMul : cpu::makeMatMul)(std::get<MatMulShape>(shape_), operands);
}

Tensor Linear::run(Operands operands) {
    prepare(operands.x, operands.w);
    const DType type = operands.x.type();
    require(isByte(type) ? isByte(operands.w.type()) : operands.w.type() == type, "its operands are {} and {}", type,
            operands.w.type());
    require(!operands.bias.valid() || operands.bias.size() == channels(), "a bias of {} does not fit {} channels",
            operands.bias.shape(), channels());
    if (!isByte(type)) operands.result = isHalf(type) ? DType::Float32 : type;
    if (convolution_ == nullptr) {
        if (x_.size() == 1) operands.x = operands.x.reshaped({1, x_[0]});
        if (w_.size() == 1) operands.w = operands.w.reshaped({w_[0], 1});
        if (xTransposed_ && x_.size() > 1) {
            Shape order = axisOrder(x_.size(), Layout::Plain);
            std::swap(order[order.size() - 2], order.back());
            operands.x = transpose(operands.x, order);
        }
        if (operands.residual.valid())
            operands.residual =
                std::exchange(operands.residual, {}).reshaped(std::get<MatMulShape>(shape_).resultShape());
    }
    if (!isFloat(type) && !isByte(type)) return multiplyWide(operands).reshaped(result_);

    const Shape signature = signatureOf(operands);
    auto found = std::ranges::find(products_, signature, &std::pair<Shape, NamedProduct>::first);
    if (found == products_.end()) {
        constexpr size_t kMostKept = 16;
        if (products_.size() == kMostKept) products_.pop_back();
        found = products_.emplace(products_.begin(), signature, makeProduct(operands));
    }
    kernel_ = found->second.name;
    const Tensor result = found->second.run(operands);
    return result.shape() == result_ ? result : result.reshaped(result_);
}

bool setIntegerParameters(const Linear& linear, const IntegerParameters& parameters, Operands& operands) {
    const int64_t channels = linear.channels();
    const auto isSingle = [](const Tensor& values) { return !values.valid() || values.size() == 1; };
    const auto fitsChannels = [&](const Tensor& values) {
        return isSingle(values) || (values.rank() == 1 && values.size() == channels && linear.weightAxis() >= 0);
    };
    if (!isSingle(parameters.xScale) || !isSingle(parameters.xZero) || !fitsChannels(parameters.wScale) ||
        !fitsChannels(parameters.wZero))
        return false;
    if (const Tensor& zero = parameters.xZero; zero.device() != nullptr && zero.type() == DType::UInt8) {
        operands.computedZero = zero;
    } else if (zero.valid()) {
        operands.xZero = zero.item<int32_t>();
    }
    if (const Tensor zero = parameters.wZero.on(nullptr);
        zero.valid() && std::ranges::any_of(std::span(zero.data(), zero.byteSize()), std::identity())) {
        operands.wZero = zero.values<int32_t>();
        operands.wZero.resize(channels, operands.wZero.front());
    }
    if (!parameters.xScale.valid()) return true;
    // A dynamic scale may be on the device. It is then applied there, since reading it would wait for the device.
    const bool isOnDevice = parameters.xScale.device() != nullptr;
    const float xScale = isOnDevice ? 1 : parameters.xScale.item<float>();
    const Tensor wScales = parameters.wScale.on(nullptr).to(DType::Float32);
    operands.scales = Tensor(DType::Float32, {channels});
    for (int64_t i = 0; i < channels; ++i)
        operands.scales.data<float>()[i] = xScale * wScales.data<float>()[wScales.size() == 1 ? 0 : i];
    if (isOnDevice) operands.scales = compute(Fn::Mul, operands.scales, parameters.xScale.reshaped({}));
    return true;
}

}  // namespace ql
