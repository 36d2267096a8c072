#include "core/engine/linear.h"
#include "core/engine/registry.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

/// One label for each axis: the code of its letter or, for an axis of the ellipsis, a negative position counted from
/// the ellipsis's end.
using Labels = Shape;
using Sizes = std::map<int64_t, int64_t>;

bool contains(const Labels& labels, int64_t label) { return std::ranges::find(labels, label) != labels.end(); }

Labels parseTerm(std::string term, int64_t ellipsisAxes) {
    const size_t dots = term.find("...");
    if (dots != std::string::npos) term.erase(dots, 3);
    require(std::ranges::all_of(term, [](unsigned char c) { return std::isalpha(c) != 0; }),
            "the equation is malformed");
    Labels labels(term.begin(), term.end());
    for (int64_t i = 1; dots != std::string::npos && i <= ellipsisAxes; ++i)
        labels.insert(labels.begin() + static_cast<int64_t>(dots), -i);
    return labels;
}

struct Factor {
    Tensor value;
    Labels labels;

    /// Returns the tensor with one axis for each label of `order`. A label that this factor repeats selects the
    /// diagonal. A label that it lacks, or has with size 1, is broadcast.
    Tensor arranged(const Labels& order, const Sizes& sizes) const {
        const Shape from = value.strides();
        Shape shape;
        Shape strides;
        for (const int64_t label : order) {
            shape.push_back(sizes.at(label));
            strides.push_back(0);
            for (size_t axis = 0; axis < labels.size(); ++axis)
                if (labels[axis] == label && value.shape()[axis] != 1) strides.back() += from[axis];
        }
        return gatherStrided(value, shape, strides);
    }

    /// Sums over the labels that are not `needed`.
    Factor keeping(const Labels& needed, const Sizes& sizes) const {
        Labels distinct;
        Labels kept;
        std::vector<bool> summed;
        Shape shape;
        for (const int64_t label : labels) {
            if (contains(distinct, label)) continue;
            distinct.push_back(label);
            summed.push_back(!contains(needed, label));
            if (summed.back()) continue;
            kept.push_back(label);
            shape.push_back(sizes.at(label));
        }
        if (kept == labels) return *this;
        return {reduce(arranged(distinct, sizes), summed, Reduction::Sum).reshaped(shape), kept};
    }
};

Labels joined(Labels a, const Labels& b, const Labels& c = {}) {
    for (const Labels* more : {&b, &c}) a.insert(a.end(), more->begin(), more->end());
    return a;
}

/// Contracts two factors as one batched matrix product, summing over the labels that are not `needed`.
Factor contract(Factor a, Factor b, const Labels& needed, const Sizes& sizes, Linear& linear) {
    a = a.keeping(joined(needed, b.labels), sizes);
    b = b.keeping(joined(needed, a.labels), sizes);
    Labels batch;
    Labels rows;
    Labels depth;
    Labels columns;
    for (const int64_t label : a.labels)
        (!contains(b.labels, label) ? rows : contains(needed, label) ? batch : depth).push_back(label);
    for (const int64_t label : b.labels)
        if (!contains(a.labels, label)) columns.push_back(label);
    const auto shapeOf = [&](const Labels& labels) {
        Shape shape;
        for (const int64_t label : labels) shape.push_back(sizes.at(label));
        return shape;
    };
    const auto matrices = [&](const Factor& factor, const Labels& first, const Labels& second) {
        return factor.arranged(joined(batch, first, second), sizes)
            .reshaped({elementCount(shapeOf(batch)), elementCount(shapeOf(first)), elementCount(shapeOf(second))});
    };
    const Labels labels = joined(batch, rows, columns);
    return {linear.run({.x = matrices(a, rows, depth), .w = matrices(b, depth, columns)}).reshaped(shapeOf(labels)),
            labels};
}

void einsum(Call& call) {
    std::string equation = call.node.need<std::string>("equation");
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    const std::string terms = equation.substr(0, arrow) + ",";
    require(std::ranges::count(terms, ',') == call.inputs.size(), "the equation does not have {}",
            countText(std::ssize(call.inputs), "term"));
    std::vector<Factor> factors;
    Sizes sizes;
    Sizes uses;
    for (size_t first = 0; first < terms.size(); first = terms.find(',', first) + 1) {
        const std::string term = terms.substr(first, terms.find(',', first) - first);
        const Tensor& input = call[factors.size()];
        factors.push_back({isByte(input.type()) ? input.to(DType::Int32) : input,
                           parseTerm(term, std::ssize(input.shape()) + 3 - std::ssize(term))});
        require(factors.back().labels.size() == input.rank(), "term '{}' does not fit shape {}", term, input.shape());
        for (size_t axis = 0; axis < input.rank(); ++axis) {
            const int64_t label = factors.back().labels[axis];
            sizes[label] = broadcastShapes({sizes.try_emplace(label, 1).first->second}, {input.shape()[axis]})[0];
            ++uses[label];
        }
    }
    Labels output;
    for (const auto& [label, count] : uses)
        if (label < 0 || count == 1) output.push_back(label);
    if (arrow != std::string::npos)
        output = parseTerm(equation.substr(arrow + 2), sizes.empty() ? 0 : -sizes.begin()->first);
    require(std::ranges::all_of(output, [&](int64_t label) { return sizes.contains(label); }),
            "the result has a label that no term has");

    Factor total = factors.front();
    for (size_t i = 1; i < factors.size(); ++i) {
        Labels needed = output;
        for (size_t later = i + 1; later < factors.size(); ++later) needed = joined(needed, factors[later].labels);
        total = contract(total, factors[i], needed, sizes, call.cachedState<Linear>(false));
    }
    call.give(total.keeping(output, sizes).arranged(output, sizes).to(call[0].type()));
}

}  // namespace

Operators einsumOperators() { return {{"Einsum", einsum, kWidens}}; }

}  // namespace ql
