#include "core/model/einsum_definition.h"

namespace ql {
namespace {

/// Splits the equation into its two input terms and its output term, and expands an ellipsis to one digit for each
/// axis. Returns nullopt if the equation has no explicit output, or if its ellipsis cannot be expanded.
std::optional<std::array<std::string, 3>> termsOf(const Model& model, const Node& node) {
    std::string equation = node.word("equation", "");
    std::erase(equation, ' ');
    const size_t comma = equation.find(',');
    const size_t arrow = equation.find("->");
    if (arrow == std::string::npos || comma > arrow) return std::nullopt;
    std::array terms{equation.substr(0, comma), equation.substr(comma + 1, arrow - comma - 1),
                     equation.substr(arrow + 2)};
    std::string digits;
    for (size_t i = 0; i < terms.size(); ++i) {
        const size_t dots = terms[i].find("...");
        if (dots == std::string::npos) continue;
        if (i < 2) {
            const int64_t count = model[node.input(i)].type.rank() - std::ssize(terms[i]) + 3;
            if (!model[node.input(i)].type.dims || count < 0 || count > 10 || !digits.empty()) return std::nullopt;
            digits = std::string("0123456789").substr(0, count);
        }
        terms[i].replace(dots, 3, digits);
    }
    return terms;
}

std::string permuted(const std::string& input, const std::string& from, const std::string& to,
                     const std::string& output) {
    Shape order;
    for (const char label : to) order.push_back(static_cast<int64_t>(from.find(label)));
    return from == to ? formatted("{} = Identity({})\n", output, input)
                      : formatted("{} = Transpose <perm = {}> ({})\n", output, listText(order, "[]"), input);
}

std::string reshaped(const std::string& input, const Shape& shape, const std::string& output) {
    return formatted("{}_shape = Constant <value = int64[{}] {}> ()\n{} = Reshape({}, {}_shape)\n", output,
                     shape.size(), listText(shape), output, input, output);
}

}  // namespace

std::string listText(const Shape& values, std::string_view brackets) {
    std::vector<std::string> words(values.size());
    std::ranges::transform(values, words.begin(), [](int64_t value) { return std::to_string(value); });
    return formatted("{}{}{}", brackets.substr(0, 1), joinText(words), brackets.substr(1));
}

std::string einsumDefinition(const Model& model, const Node& einsum) {
    if (einsum.inputs.size() != 2 ||
        (model.weightOf(einsum.input(0)) != nullptr) == (model.weightOf(einsum.input(1)) != nullptr))
        return "";
    const size_t slot = model.weightOf(einsum.input(1)) != nullptr ? 1 : 0;
    const Weight& weight = *model.weightOf(einsum.input(slot));
    const auto terms = termsOf(model, einsum);
    if (!terms || !isFloat(weight.type()) || (*terms)[slot].size() != weight.shape().size() || weight.size() == 0)
        return "";
    const auto& [x, w, y] = std::tie((*terms)[1 - slot], (*terms)[slot], (*terms)[2]);
    // Each label must appear once in exactly two of the three terms. It is then a row axis, a column axis or a summed
    // axis of the matrix product.
    for (const char label : formatted("{}{}{}", x, w, y)) {
        const std::array counts{std::ranges::count(x, label), std::ranges::count(w, label),
                                std::ranges::count(y, label)};
        if (std::ranges::count(counts, 1) != 2 || std::ranges::count(counts, 0) != 1) return "";
    }
    std::string rows;
    std::string summed;
    std::string columns;
    for (const char label : x) (y.find(label) != std::string::npos ? rows : summed) += label;
    for (const char label : y) columns += w.find(label) != std::string::npos ? std::string(1, label) : "";
    const auto sizesOf = [&](const std::string& labels) {
        Shape sizes;
        for (const char label : labels) sizes.push_back(weight.shape()[(*terms)[slot].find(label)]);
        return sizes;
    };
    // A summed axis of size 1 in the weight is refused: Einsum would broadcast it, and MatMul would not.
    if (rows.empty() || summed.empty() || columns.empty() || std::ranges::count(sizesOf(summed), 1) > 0) return "";
    const auto afterRows = [&](Shape sizes) {
        sizes.insert(sizes.begin(), rows.size(), 0);
        return sizes;
    };
    const int64_t depth = elementCount(sizesOf(summed));
    return permuted(formatted("i{}", 1 - slot), x, rows + summed, "arranged") +
           reshaped("arranged", afterRows({depth}), "rows") +
           permuted(formatted("i{}", slot), w, summed + columns, "weights") +
           reshaped("weights", {depth, weight.size() / depth}, "matrix") + "product = MatMul(rows, matrix)\n" +
           reshaped("product", afterRows(sizesOf(columns)), "split") + permuted("split", rows + columns, y, "o0");
}

}  // namespace ql
