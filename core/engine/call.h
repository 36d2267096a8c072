// What an operator's definition sees of the engine.
#pragma once

#include "core/model/model.h"
#include "kernels/product.h"

namespace ql {

/// The session, as far as operators need it.
class Runner {
public:
    virtual ~Runner() = default;

    virtual const Model& model() const = 0;
    virtual std::vector<Tensor> runGraph(GraphId graph, std::vector<Tensor> inputs) = 0;

    /// Shares what is packed from these tensors with other sessions. Empty unless they are all constant.
    virtual Packer packerFor(std::initializer_list<TensorId> sources) = 0;
};

/// From the start of the axis, of an index that may count from its end.
inline int64_t checkedIndex(int64_t index, int64_t length) {
    require(index >= -length && index < length, "index {} lies outside an axis of {}", index, length);
    return index < 0 ? index + length : index;
}

/// What one step of a plan keeps between runs.
struct StepState {
    std::shared_ptr<void> memory;
    std::string kernel;  // the code that last ran, for profiles; empty for the operator's plain definition
};

/// One run of one node.
struct Call {
    const Node& node;
    Runner& runner;
    StepState& state;
    std::vector<Tensor> inputs;   // invalid where left out
    std::vector<Tensor> outputs;  // as many as the node has, and at least one
    size_t spare = SIZE_MAX;      // an input that nothing reads afterwards, so that a result may overwrite it

    bool has(size_t i) const { return i < inputs.size() && inputs[i].valid(); }
    const Tensor& operator[](size_t i) const {
        require(has(i), "input {} is missing", i);
        return inputs[i];
    }
    Tensor optional(size_t i) const { return has(i) ? inputs[i] : Tensor(); }

    /// A list that older opsets give as an attribute, and newer ones as an input. Nothing if it is absent.
    std::optional<Shape> integers(size_t input, std::string_view attribute) const {
        if (has(input)) return inputs[input].values<int64_t>();
        const Shape* given = node.get<Shape>(attribute);
        return given != nullptr ? std::optional(*given) : std::nullopt;
    }

    /// The `axis` attribute, for the first input.
    size_t axis(int64_t otherwise) const { return normalAxis(node.integer("axis", otherwise), (*this)[0].rank()); }

    bool wants(size_t output) const { return node.output(output).valid(); }
    void give(Tensor value, size_t output = 0) {
        if (output < outputs.size()) outputs[output] = std::move(value);
    }

    /// An object that lives as long as the plan. A step always asks for the same type.
    template <class T, class... Arguments>
    T& remembered(Arguments&&... arguments) {
        if (!state.memory) state.memory = std::make_shared<T>(std::forward<Arguments>(arguments)...);
        return *static_cast<T*>(state.memory.get());
    }
};

}  // namespace ql
