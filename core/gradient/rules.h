// The rule of each operator's gradient. A rule writes the nodes that turn the gradients of a node's outputs into those
// of its inputs, for the shapes that one feed gave them. Weights get no gradient.
#pragma once

#include "core/gradient/graph_writer.h"

namespace ql {

/// What a rule can ask about its node. A rule throws Unsupported for a case that it does not cover.
class Adjoint {
public:
    virtual ~Adjoint() = default;

    virtual const Node& node() const = 0;
    virtual GraphWriter& graph() = 0;

    /// The gradient of an output. It is invalid if nothing that counts depends on that output.
    virtual Wire g(size_t output = 0) const = 0;
    /// An input's or an output's value in the forward pass. GradientRule::reads says which are available.
    virtual Wire x(size_t input = 0) = 0;
    virtual Wire y(size_t output = 0) = 0;
    /// If the input is the Transpose of a weight, returns that weight, so that it need not be copied. Else it is
    /// invalid.
    virtual Wire beforeTranspose(size_t input) = 0;
    virtual Shape shapeOfX(size_t input = 0) const = 0;
    virtual Shape shapeOfY(size_t output = 0) const = 0;
    /// The value of an input that needs no gradient, such as a Slice's bounds. The graph holds only for that value.
    virtual Tensor valueOf(size_t input) = 0;

    virtual bool wants(size_t input) const = 0;
    /// Sets the gradient of a wanted input. If the input was broadcast, `gradient` may have the output's shape.
    virtual void give(size_t input, const Wire& gradient) = 0;

    bool has(size_t input) const { return node().input(input).valid(); }
    /// Returns the integers in this input, or in the attribute that held them in older opsets.
    Shape integers(size_t input, std::string_view attribute) {
        return has(input) ? valueOf(input).values<int64_t>() : node().integers(attribute);
    }
};

/// The values of the forward pass that a rule reads. Inputs that need no gradient are always available.
enum class Reads : uint8_t {
    Nothing,
    Inputs,
    OtherInputs,  // an input is read only for the gradient of another, as in a product
    Outputs,
    Everything,
};

struct GradientRule {
    std::string_view op;  // as Node::qualifiedOp() gives it
    Reads reads;
    void (*write)(Adjoint&);
};

using GradientRules = std::vector<GradientRule>;

GradientRules attentionRules();
GradientRules elementwiseRules();
GradientRules movementRules();
GradientRules normRules();
GradientRules productRules();

/// Returns null if the node's operator has no rule.
const GradientRule* gradientRuleFor(const Node& node);

/// Returns the gradient of a softmax's input, given its output `y`. `sums` is the shape of the sums that it divides by.
inline Wire throughSoftmax(const Wire& g, const Wire& y, const Shape& sums) { return y * (g - summedTo(g * y, sums)); }

}  // namespace ql
