#include "tests/support/text_model.h"

#include "tests/support/builder.h"
#include "tests/support/tensors.h"

namespace ql::testing {

ModelPtr smallTextModel(bool classifies) {
    constexpr int64_t kWidth = 64;
    Dice dice(4);
    Builder net;
    std::map<TensorId, std::string> names;
    const auto weight = [&](const std::string& module, const std::vector<float>& values, const Shape& shape) {
        return names.emplace(net.constant(Tensor::of(values, shape)), module + ".weight").first->first;
    };
    const auto noise = [&](int64_t count, float size) {
        std::vector<float> values = dice.tensor({count}).values<float>();
        for (float& value : values) value *= size;
        return values;
    };
    const auto linear = [&](TensorId input, const std::string& module, int64_t from, int64_t to) {
        return net.node("MatMul", {input, weight(module, noise(from * to, 0.04F), {from, to})});
    };

    const TensorId ids = net.input({1, -1}, DType::Int64);
    names[ids] = "input_ids";
    TensorId mask = net.node("Cast", {ids}, {{"to", int64_t{1}}});
    for (const char* op : {"Sign", "Neg", "Exp", "Sqrt", "Tanh"}) mask = net.node(op, {mask});
    mask = net.node("Unsqueeze", {mask, net.constant(Tensor::of<int64_t>({2}))});
    std::vector<float> table = noise(kTextWords * kWidth, 1);
    for (int64_t word = 0; word < kTextWords; ++word) table[word * kWidth] = word % 2 == 1 ? 4 : -4;
    TensorId stream = net.node("Gather", {weight("model.embed_tokens", table, {kTextWords, kWidth}), ids});
    for (int block = 0; block < kTextBlocks; ++block) {
        const std::string layer = formatted("model.layers.{}", block);
        std::vector<float> gains(kWidth, 1);
        gains[5] = 30;
        TensorId inner = net.node("LayerNormalization", {stream, weight(layer + ".norm", gains, {kWidth})});
        inner = net.node("Mul", {net.node("Relu", {linear(inner, layer + ".mlp.up_proj", kWidth, 2 * kWidth)}), mask});
        stream = net.node("Add", {stream, linear(inner, layer + ".mlp.down_proj", 2 * kWidth, kWidth)});
    }
    std::vector<float> sign = noise(2 * kWidth, 0.01F);
    std::tie(sign[0], sign[1]) = std::pair(-1, 1);
    const TensorId output =
        classifies
            ? net.node("MatMul", {net.node("ReduceMean", {stream}, {{"axes", Shape{1}}, {"keepdims", int64_t{0}}}),
                                  weight("classifier", sign, {kWidth, 2})})
            : linear(stream, "lm_head", kWidth, kTextWords);
    names[output] = "logits";
    Model model = *net.finish({output});
    for (const auto& [id, name] : names) model[id].name = name;
    return std::make_shared<const Model>(std::move(model));
}

std::string smallTokenizer() {
    std::vector<std::string> entries(kTextWords);
    for (int64_t k = 0; k < kTextWords; ++k) entries[k] = formatted("\"w{}\": {}", k, k);
    return formatted(
        "{{\"pre_tokenizer\": {{\"type\": \"WhitespaceSplit\"}}, \"model\": {{\"type\": \"WordPiece\", \"unk_token\": "
        "\"w0\",\"continuing_subword_prefix\": \"##\", \"max_input_chars_per_word\": 9, \"vocab\": {{{}}}}}}}",
        joinText(entries));
}

}  // namespace ql::testing
