// Checks each gradient rule against finite differences of the engine's own forward pass.
#include <QTest>
#include <cmath>

#include "core/gradient/backward_pass.h"
#include "core/gradient/rules.h"
#include "kernels/expression.h"
#include "kernels/reduce.h"
#include "tests/support/builder.h"
#include "tests/support/tensors.h"

namespace ql::testing {
namespace {

constexpr uint64_t kAmple = uint64_t{1} << 30;

/// One node. Its inputs are activations of the given shapes, followed by constants. An invalid constant is omitted.
struct Case {
    std::string op;
    std::vector<Shape> inputs;
    std::vector<Tensor> constants;
    std::vector<Attribute> attributes;
    int opset = 24;
    size_t outputs = 1;
    bool isPositive = false;
};

Tensor ints(const Shape& values) { return Tensor::of(values); }
Tensor noise(const Shape& shape) { return Dice(elementCount(shape)).tensor(shape); }
Attribute integer(const std::string& name, int64_t value) { return {name, value}; }
Attribute word(const std::string& name, const std::string& value) { return {name, value}; }

std::vector<Case> elementwiseCases() {
    const Shape x{2, 3, 4};
    std::vector<Case> cases;
    for (const char* op : {"Abs", "Cos", "Dropout", "Elu", "Erf", "Exp", "Gelu", "HardSigmoid", "HardSwish", "Identity",
                           "LeakyRelu", "Mish", "Neg", "Relu", "Sigmoid", "Sin", "Softplus", "Swish", "Tanh"})
        cases.push_back({op, {x}});
    for (const char* op : {"Log", "Reciprocal", "Sqrt"}) cases.push_back({.op = op, .inputs = {x}, .isPositive = true});
    for (const char* op : {"Add", "Div", "Max", "Min", "Mul", "Sub", "Sum"})
        cases.push_back({.op = op, .inputs = {{2, 1, 4}, {3, 1}}, .isPositive = std::string_view(op) == "Div"});
    const Tensor variances = Tensor::of<float>({1, 2, 3});
    cases.insert(cases.end(), {{"Gelu", {x}, {}, {word("approximate", "tanh")}},
                               {"Cast", {x}, {}, {integer("to", 1)}},
                               {"Clip", {x}, {Tensor::scalar(-0.5F), Tensor::scalar(1.0F)}},
                               {"Clip", {x}, {}, {{"min", 0.0F}}, 9},
                               {"Pow", {x}, {Tensor::scalar(2.0F)}},
                               {"Pow", {x}, {Tensor::scalar(3.0F)}},
                               {"PRelu", {x}, {noise({3, 1})}},
                               {"BatchNormalization", {x}, {noise({3}), noise({3}), noise({3}), variances}}});
    return cases;
}

std::vector<Case> movementCases() {
    const Shape x{2, 4, 4, 6};
    const Tensor doubled = Tensor::of<float>({1, 1, 2, 2});
    return {{"Concat", {{2, 3}, {2, 1}}, {}, {integer("axis", -1)}},
            {"DepthToSpace", {x}, {}, {integer("blocksize", 2)}},
            {"SpaceToDepth", {x}, {}, {integer("blocksize", 2)}},
            {"Expand", {{3, 1}}, {ints({2, 3, 4})}},
            {"Flatten", {x}},
            {"Gather", {x}, {ints({1, -1, 1})}, {integer("axis", 2)}},
            {"GatherElements", {{2, 3}}, {Tensor::of<int64_t>({0, 0, 2, 1}, {2, 2})}, {integer("axis", 1)}},
            {"GatherND", {x}, {Tensor::of<int64_t>({0, 1, 1, 3}, {2, 2})}},
            {"Pad", {{2, 3}}, {ints({0, 2, 1, -1}), Tensor::scalar(5.0F)}},
            {"Pad", {{2, 4}}, {ints({0, 2, 0, 1})}, {word("mode", "reflect")}},
            {"Reshape", {x}, {ints({8, -1})}},
            {"Resize", {x}, {{}, doubled}},
            {"Resize", {x}, {{}, {}, ints({2, 4, 7, 3})}, {word("mode", "linear")}},
            {"Upsample", {x}, {doubled}, {}, 9},
            {"Slice", {x}, {ints({1, -4}), ints({3, 99}), ints({1, -1})}},
            {"Slice", {x}, {ints({-1}), ints({0}), ints({3}), ints({-2})}},
            {"Slice", {x}, {}, {{"starts", Shape{1}}, {"ends", Shape{2}}}, 9},
            {"Split", {x}, {ints({1, 3})}, {integer("axis", 1)}, 24, 2},
            {"Squeeze", {{2, 1, 3}}, {ints({1})}},
            {"Tile", {{2, 3}}, {ints({2, 2})}},
            {"TopK", {{2, 5}}, {ints({2})}, {}, 24, 2},
            {"Transpose", {x}, {}, {{"perm", Shape{2, 0, 3, 1}}}},
            {"Trilu", {{3, 3}}},
            {"Unsqueeze", {x}, {ints({1})}}};
}

std::vector<Case> productCases() {
    const Shape x{2, 4, 6, 7};
    const Attribute kernel{"kernel_shape", Shape{3, 3}};
    const Attribute strides{"strides", Shape{2, 2}};
    const Attribute pads{"pads", Shape{1, 0, 1, 1}};
    return {{"AveragePool", {x}, {}, {kernel, strides, pads, integer("ceil_mode", 1)}},
            {"AveragePool", {x}, {}, {kernel, pads, integer("count_include_pad", 1)}},
            {"MaxPool", {x}, {}, {kernel, strides, pads}},
            {"Conv", {x}, {noise({6, 2, 3, 3}), noise({6})}, {strides, pads, integer("group", 2)}},
            {"Conv", {x}, {noise({3, 4, 1, 1})}, {strides}},
            {"Conv", {{1, 2, 9}}, {noise({3, 2, 3})}, {{"dilations", Shape{2}}}},
            {"Conv", {x}, {noise({4, 1, 3, 3})}, {strides, word("auto_pad", "SAME_UPPER"), integer("group", 4)}},
            {"ConvTranspose", {x}, {noise({4, 2, 3, 3})}, {strides, pads, {"output_padding", Shape{1, 0}}}},
            {"Gemm", {{3, 4}, {5, 4}, {5}}, {}, {integer("transB", 1), {"alpha", 0.5F}, {"beta", 2.0F}}},
            {"Gemm", {{3, 4}, {4, 5}}},
            {"MatMul", {{2, 3, 4}}, {noise({4, 5})}},
            {"MatMul", {{2, 1, 3, 4}, {3, 4, 5}}}};
}

std::vector<Case> normCases() {
    const Shape x{2, 4, 5};
    std::vector<Case> cases{{"CumSum", {x}, {Tensor::scalar<int64_t>(1)}, {integer("exclusive", 1)}},
                            {"GroupNormalization", {x}, {noise({4}), noise({4})}, {integer("num_groups", 2)}},
                            {"InstanceNormalization", {x}, {noise({4}), noise({4})}},
                            {"LayerNormalization", {x}, {noise({4, 5})}, {integer("axis", 1)}},
                            {"RMSNormalization", {x}, {noise({5})}},
                            {"SimplifiedLayerNormalization", {x}, {noise({5})}},
                            {"Softmax", {x}, {}, {}, 11},
                            {"ReduceMean", {x}, {}, {{"axes", Shape{-1}}}, 11},
                            {"com.microsoft.SkipLayerNormalization", {x, x}, {noise({5}), noise({5}), noise({5})}},
                            {"com.microsoft.SkipSimplifiedLayerNormalization", {x, x}, {noise({5})}, {}, 24, 4}};
    for (const char* op : {"GlobalAveragePool", "GlobalMaxPool", "LogSoftmax", "LpNormalization", "Softmax"})
        cases.push_back({op, {x}});
    for (const char* op : {"ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum", "ReduceSumSquare"})
        cases.push_back({op, {x}, {ints({1})}, {integer("keepdims", 0)}});
    return cases;
}

std::vector<Case> attentionCases() {
    const Tensor angles = noise({9, 2});
    const Tensor cosines = compute(Fn::Cos, angles);
    const Tensor sines = compute(Fn::Sin, angles);
    const Tensor past = noise({1, 2, 2, 4});
    const std::vector heads{integer("num_heads", 4), integer("kv_num_heads", 2)};
    std::vector capped = heads;
    capped.insert(capped.end(), {integer("do_rotary", 1), integer("local_window_size", 3), {"softcap", 2.0F}});
    const auto length = [](int32_t tokens) { return Tensor::of<int32_t>({tokens}); };
    return {{"com.microsoft.RotaryEmbedding", {{1, 3, 8}}, {ints({2}), cosines, sines}},
            {"com.microsoft.GroupQueryAttention",
             {{1, 3, 16}, {1, 3, 8}, {1, 3, 8}},
             {{}, {}, length(2), length(3)},
             heads,
             24,
             3},
            {"com.microsoft.GroupQueryAttention",
             {{1, 3, 32}},
             {{}, {}, past, past, length(4), length(5), cosines, sines, {}, {}, {}},  // as genai's builder lists them
             capped,
             24,
             3}};
}

std::vector<Case> allCases() {
    std::vector<Case> cases;
    for (const auto family : {elementwiseCases, movementCases, productCases, normCases, attentionCases})
        std::ranges::copy(family(), std::back_inserter(cases));
    return cases;
}

Model modelOf(const Case& each) {
    GraphWriter graph;
    std::vector<TensorId> inputs;
    inputs.reserve(each.inputs.size() + each.constants.size());
    for (const Shape& shape : each.inputs) inputs.push_back(graph.input(DType::Float32, shape).id);
    for (const Tensor& value : each.constants) inputs.push_back(value.valid() ? graph.constant(value).id : TensorId());
    const size_t dot = each.op.rfind('.');
    const bool isContrib = dot != std::string::npos;
    const std::vector<Wire> outputs = graph.addLike({.op = each.op.substr(dot + 1),
                                                     .domain = isContrib ? each.op.substr(0, dot) : "",
                                                     .opset = isContrib ? 1 : each.opset,
                                                     .attributes = each.attributes},
                                                    inputs, std::vector<ValueType>(each.outputs));
    Model model = graph.model();
    model[kMainGraph].outputs = {outputs[0].id};
    if (each.outputs == 4) model.nodes.begin()->outputs = {outputs[0].id, {}, {}, outputs[3].id};
    if (each.outputs % 2 == 0 && each.op != "TopK") model[kMainGraph].outputs.push_back(outputs.back().id);
    return model;
}

std::vector<Tensor> projectionOf(const std::vector<Tensor>& outputs) {
    std::vector<Tensor> weights;
    weights.reserve(outputs.size());
    for (const Tensor& output : outputs) weights.push_back(Dice(weights.size()).tensor(output.shape()));
    return weights;
}

std::map<TensorId, Tensor> gradientsOf(BackwardPass& pass, const Feed& feed) {
    std::map<TensorId, Tensor> gradients;
    pass.run(feed, projectionOf, [&](GradientPoint point, const Tensor& gradient, const auto&) {
        gradients[point.tensor] = gradient.plain();
    });
    return gradients;
}

std::set<GradientPoint> atInputs(const Model& model) {
    std::set<GradientPoint> points;
    for (const TensorId id : model.inputs()) points.insert({id});
    return points;
}

constexpr float kStep = 1.0F / 128;

/// Returns distinct values that lie further than kStep from each other and from round numbers, so that no difference
/// crosses the kink of a Relu, a Clip or a maximum.
Feed feedOf(const Model& model, bool isPositive) {
    Feed feed;
    int64_t next = 0;
    for (const TensorId id : model.inputs())
        for (float& value : feed.emplace_back(DType::Float32, model[id].type.sizes()).span<float>()) {
            const auto level = static_cast<float>(next++ * 37 % 127);
            value = (level + (isPositive ? 32.5F : -63.5F)) * 4 * kStep;
        }
    return feed;
}

/// Returns the central differences of the projected outputs for each element of one input.
Tensor differencesOf(const Model& model, Feed feed, size_t input) {
    Session session(model, {});
    const auto projected = [&] {
        const std::vector<Tensor> outputs = session.run(feed);
        const std::vector<Tensor> weights = projectionOf(outputs);
        double sum = 0;
        for (size_t i = 0; i < outputs.size(); ++i)
            for (int64_t k = 0; k < outputs[i].size(); ++k)
                sum += static_cast<double>(outputs[i].data<float>()[k]) * weights[i].data<float>()[k];
        return sum;
    };
    feed[input] = feed[input].clone();
    std::vector<float> slopes;
    for (float& value : feed[input].span<float>()) {
        value += kStep;
        const double above = projected();
        value -= 2 * kStep;
        slopes.push_back(static_cast<float>((above - projected()) / (2 * kStep)));
        value += kStep;
    }
    return Tensor::of(slopes, feed[input].shape());
}

std::string disagreementIn(const Model& model, const Feed& feed, uint64_t budget = kAmple) {
    BackwardPass pass(model, atInputs(model), {}, budget);
    const std::map<TensorId, Tensor> gradients = gradientsOf(pass, feed);
    for (size_t i = 0; i < feed.size(); ++i) {
        if (!gradients.contains(model.inputs()[i])) return formatted("input {} has no gradient", i);
        // A central difference is off by kStep² / 6 times the third derivative, and by float32's rounding over kStep.
        if (std::string problem = mismatch(gradients.at(model.inputs()[i]), differencesOf(model, feed, i), 2e-3, 2e-3);
            !problem.empty())
            return problem;
    }
    return {};
}

ModelPtr residualChain(int length) {
    Builder net;
    TensorId x = net.input({-1, 8});
    const TensorId first = net.node("Tanh", {x});
    for (int i = 0; i < length; ++i) {
        const TensorId weights = net.constant(compute(Fn::Mul, Dice(i).tensor({8, 8}), Tensor::scalar(0.2F)));
        const TensorId branch = net.node("MatMul", {x, net.node("Transpose", {weights})});
        x = net.node("Add", {x, net.node("Mul", {net.node("Tanh", {branch}), first})});
    }
    return net.finish({x});
}

}  // namespace

class TestGradients : public QObject {
    Q_OBJECT

private slots:
    void eachRuleMatchesFiniteDifferences_data() {
        QTest::addColumn<int>("index");
        for (int index = 0; const Case& each : allCases()) {
            QTest::addRow("%s %d", each.op.c_str(), index) << index;
            ++index;
        }
    }
    void eachRuleMatchesFiniteDifferences() {
        QFETCH(const int, index);
        const Case each = allCases()[index];
        const Model model = modelOf(each);
        VERIFY_EMPTY(disagreementIn(model, feedOf(model, each.isPositive)));
    }

    void whereMatchesFiniteDifferences() {
        Builder net;
        const TensorId condition = net.constant(Tensor::of<int32_t>({1, 0, 1}).to(DType::Bool));
        const ModelPtr model = net.finish({net.node("Where", {condition, net.input({2, 3}), net.input({3})})});
        VERIFY_EMPTY(disagreementIn(*model, feedOf(*model, false)));
    }

    void everyRuleHasACase() {
        const std::vector<Case> cases = allCases();
        for (const auto family : {attentionRules, elementwiseRules, movementRules, normRules, productRules})
            for (const GradientRule& rule : family())
                QVERIFY2(rule.op == "Where" || std::ranges::count(cases, rule.op, &Case::op) > 0,
                         std::string(rule.op).c_str());
    }

    void stretchesGiveTheSameGradientForEveryShape() {
        const ModelPtr model = residualChain(12);
        BackwardPass whole(*model, atInputs(*model), {}, kAmple);
        BackwardPass cut(*model, atInputs(*model), {}, 400);
        for (const int64_t rows : {4, 1, 9, 4}) {
            const Feed feed{noise({rows, 8})};
            VERIFY_EMPTY(
                mismatch(gradientsOf(cut, feed).begin()->second, gradientsOf(whole, feed).begin()->second, 1e-5, 1e-5));
        }
        QCOMPARE(whole.stretches(), 1);
        QVERIFY(cut.stretches() > 3);
        VERIFY_EMPTY(disagreementIn(*model, {noise({3, 8})}, 400));
    }

    void aPointCanTakeOneReadersPart() {
        Builder net;
        const TensorId x = net.input({3});
        const TensorId tripled = net.node("Mul", {x, net.constant(Tensor::scalar(3.0F))});
        const ModelPtr model = net.finish({net.node("Add", {tripled, x})});
        BackwardPass pass(*model, {{x, (*model)[tripled].producer}}, {}, kAmple);
        VERIFY_EMPTY(mismatch(gradientsOf(pass, {noise({3})}).at(x),
                              compute(Fn::Mul, Dice(0).tensor({3}), Tensor::scalar(3.0F)), 1e-6));
    }

    void noPartialGradientPassesANodeWithoutARule() {
        Builder net;
        const TensorId x = net.input({3});
        const TensorId rounded = net.node("Round", {x});
        const ModelPtr model = net.finish({net.node("Add", {rounded, x})});
        BackwardPass pass(*model, {{x}, {rounded}}, {}, kAmple);
        const std::map<TensorId, Tensor> gradients = gradientsOf(pass, {noise({3})});
        QVERIFY(gradients.contains(rounded) && !gradients.contains(x));
        QVERIFY(pass.blockerOf(x) == (*model)[rounded].producer);
    }
};

}  // namespace ql::testing

QTEST_APPLESS_MAIN(ql::testing::TestGradients)
#include "test_gradients.moc"
