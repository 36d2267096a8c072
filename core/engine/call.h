// The interface between the engine and an operator's implementation.
#pragma once

#include "core/model/model.h"
#include "kernels/product.h"

namespace ql {

/// The services of the running session that operators may use.
class Runner {
public:
    virtual ~Runner() = default;

    virtual const Model& model() const = 0;
    virtual std::vector<Tensor> runGraph(GraphId graph, std::vector<Tensor> inputs) = 0;

    /// Returns a Packer that shares weights packed from the tensors `sources` with other sessions. The Packer is empty
    /// if any of them is not constant, or if the first is a weight that stays unpacked on the CPU (see
    /// staysUnpacked()).
    virtual Packer packerFor(std::initializer_list<TensorId> sources) = 0;
};

/// Converts an index that may be negative, counting from the end, to one in [0, length). Throws if it is out of range.
inline int64_t checkedIndex(int64_t index, int64_t length) {
    require(index >= -length && index < length, "index {} lies outside an axis of {}", index, length);
    return index < 0 ? index + length : index;
}

/// The state that one step of a plan keeps between runs.
struct StepState {
    std::shared_ptr<void> memory;
    /// The name of the kernel that ran last, for profiles. It is empty if the operator does not name its kernel.
    std::string kernel;
};

/// The inputs and outputs of one execution of one node, as passed to the operator's implementation.
struct Call {
    const Node& node;
    Runner& runner;
    StepState& state;
    std::vector<Tensor> inputs;   // an omitted optional input is an invalid tensor
    std::vector<Tensor> outputs;  // as many as the node has, and at least one
    size_t spare = SIZE_MAX;      // the index of an input that is dead after this call, and may be overwritten

    bool has(size_t i) const { return i < inputs.size() && inputs[i].valid(); }
    const Tensor& operator[](size_t i) const {
        require(has(i), "input {} is missing", i);
        return inputs[i];
    }
    Tensor optional(size_t i) const { return has(i) ? inputs[i] : Tensor(); }

    /// Reads a list of integers that newer opsets pass as an input, and older ones as an attribute. Returns nothing if
    /// the node has neither.
    std::optional<Shape> integers(size_t input, std::string_view attribute) const {
        if (has(input)) return inputs[input].values<int64_t>();
        const Shape* given = node.get<Shape>(attribute);
        return given != nullptr ? std::optional(*given) : std::nullopt;
    }

    /// Returns the `axis` attribute, or `otherwise` if it is absent, as a non-negative axis of the first input.
    size_t axis(int64_t otherwise) const { return normalAxis(node.integer("axis", otherwise), (*this)[0].rank()); }

    /// Whether the node declares this output.
    bool wants(size_t output) const { return node.output(output).valid(); }
    /// Sets an output. A value for an output that the node does not have is discarded.
    void give(Tensor value, size_t output = 0) {
        if (output < outputs.size()) outputs[output] = std::move(value);
    }

    /// Returns the step's state object, which is constructed from `arguments` on first use and kept between runs. A
    /// step must always ask for the same type.
    template <class T, class... Arguments>
    T& cachedState(Arguments&&... arguments) {
        if (!state.memory) state.memory = std::make_shared<T>(std::forward<Arguments>(arguments)...);
        return *static_cast<T*>(state.memory.get());
    }
};

}  // namespace ql
