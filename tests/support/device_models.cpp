#include "tests/support/device_models.h"

#include "kernels/device/checks.h"
#include "tests/support/builder.h"
#include "tests/support/tensors.h"

namespace ql::testing {

ModelPtr transformer() {
    Dice dice(1);
    Builder net;
    const auto ints = [&](const Shape& values) { return net.constant(Tensor::of(values)); };
    const auto real = [&](float value) { return net.constant(Tensor::scalar(value)); };
    const auto dense = [&](TensorId x) {
        return net.node(
            "Add", {net.node("MatMul", {x, net.constant(dice.tensor({16, 16}))}), net.constant(dice.tensor({16}))});
    };
    const auto norm = [&](TensorId x) {
        return net.node("LayerNormalization", {x, net.constant(dice.tensor({16})), net.constant(dice.tensor({16}))});
    };
    const TensorId tokens = net.input({1, 6}, DType::Int64);
    const TensorId x = norm(net.node("Gather", {net.constant(dice.tensor({50, 16})), tokens}));
    const TensorId split =
        net.node("Concat", {net.node("Shape", {x}, {{"end", int64_t{2}}}), ints({2, 8})}, {{"axis", int64_t{0}}});
    const auto heads = [&](const Shape& order) {
        return net.node("Transpose", {net.node("Reshape", {dense(x), split})}, {{"perm", order}});
    };
    const TensorId keep = net.node("Cast", {net.node("Unsqueeze", {net.input({1, 6}, DType::Int64), ints({1, 2})})},
                                   {{"to", int64_t{1}}});
    const TensorId scores = net.node("Div", {net.node("MatMul", {heads({0, 2, 1, 3}), heads({0, 2, 3, 1})}), real(40)});
    const TensorId shares = net.node(
        "Softmax", {net.node("Add", {scores, net.node("Mul", {net.node("Sub", {real(1), keep}), real(-3e38F)})})});
    const TensorId mixed =
        net.node("Transpose", {net.node("MatMul", {shares, heads({0, 2, 1, 3})})}, {{"perm", Shape{0, 2, 1, 3}}});
    const TensorId y = dense(net.node("Reshape", {mixed, ints({0, 0, 16})}));
    return net.finish({norm(net.node("Add", {x, net.node("Mul", {y, net.node("Erf", {y})})}))});
}

Feed transformerFeed() {
    return {Tensor::of<int64_t>({3, 1, 4, 15, 9, 49}, {1, 6}), Tensor::of<int64_t>({1, 1, 1, 1, 0, 0}, {1, 6})};
}

std::string faultsOf(Device& device, int64_t scale) {
    std::vector<std::string> faults;
    for (const KernelCheck& check : checkKernels(device, scale))
        if (!check.problem.empty()) faults.push_back(formatted("{}: {}", check.name, check.problem));
    return joinText(faults, "\n");
}

}  // namespace ql::testing
