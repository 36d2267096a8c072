// RNN, GRU and LSTM, from matrix products and element-wise programs.

#include "core/engine/linear.h"
#include "core/engine/registry.h"
#include "kernels/movement.h"

namespace ql {
namespace {

using Names = std::vector<std::string>;

bool hasPlainActivations(const Node& node) {
    const auto* names = node.get<Names>("activations");
    return names == nullptr || std::ranges::all_of(*names, [](const std::string& name) {
               return name == "Sigmoid" || name == "Tanh" || name == "Relu";
           });
}

/// The cached state for multiplying by some of the gates' weights in one direction.
struct Projection {
    Linear linear{true};
    Tensor constant;
};

/// Computes the time steps of one direction, during one run. `gates` is 1 for RNN, 3 for GRU and 4 for LSTM.
class Cell {
public:
    Cell(Call& call, int64_t direction, int64_t gates)
        : call_(call), direction_(direction), gates_(gates), size_(call[2].dim(-1)), type_(call[0].type()) {
        require(call[1].rank() == 3 && call[2].rank() == 3 && call[1].dim(1) == gates * size_ &&
                    call[2].dim(1) == gates * size_,
                "weights of {} and {} do not fit each other", call[1].shape(), call[2].shape());
        bias_ = call.has(3) ? select(call[3], 0, direction).reshaped({2, gates * size_})
                            : Tensor::zeros(type_, {2, gates * size_});
    }

    /// Multiplies `x` by the weights of gates [first, first + count), and adds their bias. `input` is 1 for the input
    /// weights W, and 2 for the recurrent weights R.
    Tensor project(const Tensor& x, size_t input, int64_t first, int64_t count) {
        const std::string part = formatted("direction {} input {} gates {} {} ", direction_, input, first, count);
        Projection& projection = call_.cachedState<std::map<std::string, Projection>>()[part];
        const Packer whole = call_.runner.packerFor({call_.node.input(input)});
        const auto cut = [&] { return narrow(select(call_[input], 0, direction_), 0, first * size_, count * size_); };
        Operands operands{
            .x = x, .bias = narrow(select(bias_, 0, static_cast<int64_t>(input) - 1), 0, first * size_, count * size_)};
        if (whole) {
            if (!projection.constant.valid()) projection.constant = whole(part, cut);
            operands.packer = [&](const std::string& layout, const std::function<Tensor()>& pack) {
                return whole(part + layout, pack);
            };
        }
        operands.w = whole ? projection.constant : cut();
        return projection.linear.run(std::move(operands));
    }

    /// Advances `state` by one time step. `state` holds the hidden state and, for an LSTM, the cell state. `x` is the
    /// time step's input, already multiplied by W.
    void step(const Tensor& x, std::vector<Tensor>& state) {
        if (gates_ == 4) return stepLstm(x, state[0], state[1]);
        Program program;
        state[0] = gates_ == 3
                       ? stepGru(x, state[0])
                       : evaluate(activate(0, load(program, x) + load(program, project(state[0], 2, 0, 1))), type_);
    }

private:
    Expr gate(Program& program, const Tensor& all, int64_t index) const {
        return load(program, narrow(all, all.rank() - 1, index * size_, size_));
    }

    Expr activate(int64_t slot, Expr x, bool clips = true) const {
        if (const auto* limit = call_.node.get<float>("clip"); limit != nullptr && clips) x = clip(x, -*limit, *limit);
        const auto* names = call_.node.get<Names>("activations");
        const size_t index = direction_ * std::max<int64_t>(gates_ - 1, 1) + slot;
        require(names == nullptr || index < names->size(), "it has too few activations");
        const std::string_view name = names != nullptr          ? std::string_view((*names)[index])
                                      : slot == 0 && gates_ > 1 ? "Sigmoid"
                                                                : "Tanh";
        return name == "Relu" ? compute(Fn::Max, x, 0) : compute(name == "Tanh" ? Fn::Tanh : Fn::Sigmoid, x);
    }

    Tensor stepGru(const Tensor& x, const Tensor& hidden) {
        const Tensor recurrent = project(hidden, 2, 0, 2);
        const auto gateValue = [&](Program& program, int64_t index) {
            return activate(0, gate(program, x, index) + gate(program, recurrent, index));
        };
        Program program;
        Program reset;
        const Expr recalled =
            call_.node.flag("linear_before_reset")
                ? gateValue(program, 1) * load(program, project(hidden, 2, 2, 1))
                : load(program, project(evaluate(gateValue(reset, 1) * load(reset, hidden), type_), 2, 2, 1));
        const Expr update = gateValue(program, 0);
        return evaluate((1 - update) * activate(1, gate(program, x, 2) + recalled) + update * load(program, hidden),
                        type_);
    }

    void stepLstm(const Tensor& x, Tensor& hidden, Tensor& cell) {
        const Tensor sums = compute(Fn::Add, x, project(hidden, 2, 0, 4));  // input, output, forget, cell
        const auto gateValue = [&](Program& program, int64_t index) {
            const Expr sum = gate(program, sums, index);
            return activate(0, call_.has(7)
                                   ? sum + gate(program, select(call_[7], 0, direction_), index) * load(program, cell)
                                   : sum);
        };
        Program first;
        const Expr input = gateValue(first, 0);
        const Expr forget = call_.node.flag("input_forget") ? 1 - input : gateValue(first, 2);
        cell = evaluate(forget * load(first, cell) + input * activate(1, gate(first, sums, 3)), type_);
        Program second;
        hidden = evaluate(gateValue(second, 1) * activate(2, load(second, cell), false), type_);
    }

    Call& call_;
    int64_t direction_, gates_, size_;
    DType type_;
    Tensor bias_;
};

/// Takes the rows of `a` whose sequence is longer than `time`, and the rows of `b` elsewhere. Returns `a` if there are
/// no sequence lengths.
Tensor whereRunning(const Tensor& lengths, int64_t time, const Tensor& a, const Tensor& b) {
    if (!lengths.valid()) return a;
    Program program;
    return evaluate(where(static_cast<double>(time) < load(program, lengths), load(program, a), load(program, b)),
                    a.type());
}

template <int64_t Gates>
void recurrent(Call& call) {
    require(isFloat(call[0].type()), "its input is {}, not a float", call[0].type());
    const bool batchFirst = call.node.flag("layout");
    const auto timeFirst = [&](const Tensor& value) {
        return transpose(value, batchFirst ? Shape{1, 0, 2} : Shape{0, 1, 2});
    };
    const Tensor x = timeFirst(call[0]);
    const std::string way = call.node.word("direction", "forward");
    const int64_t directions = way == "bidirectional" ? 2 : 1;
    const Shape stateShape{x.dim(1), call[2].dim(-1)};
    const Tensor zeros = Tensor::zeros(x.type(), stateShape);
    const Tensor lengths = call.has(4) ? call[4].reshaped({x.dim(1), 1}) : Tensor();
    std::vector<std::vector<Tensor>> results(3);  // for each output, each direction's part
    for (int64_t direction = 0; direction < directions; ++direction) {
        Cell cell(call, direction, Gates);
        std::vector<Tensor> state;
        for (size_t input = 5; input < (Gates == 4 ? 7 : 6); ++input)
            state.push_back(call.has(input) ? select(timeFirst(call[input]), 0, direction).reshaped(stateShape)
                                            : zeros);
        const Tensor projected = cell.project(x, 1, 0, Gates);
        const Tensor sequence(x.type(), {x.dim(0), stateShape[0], stateShape[1]});
        for (int64_t i = 0; i < x.dim(0); ++i) {
            const int64_t time = direction == 1 || way == "reverse" ? x.dim(0) - 1 - i : i;
            std::vector<Tensor> next = state;
            cell.step(select(projected, 0, time), next);
            for (size_t k = 0; k < state.size(); ++k) state[k] = whereRunning(lengths, time, next[k], state[k]);
            copyElements(whereRunning(lengths, time, next[0], zeros), 0, sequence, time * zeros.size(), zeros.size());
        }
        results[0].push_back(sequence);
        for (size_t k = 0; k < state.size(); ++k) results[k + 1].push_back(whereRunning(lengths, 0, state[k], zeros));
    }
    const Tensor sequences = stack(results[0], 1);
    call.give(batchFirst ? transpose(sequences, {2, 0, 1, 3}) : sequences);
    for (size_t k = 1; k < 3 && !results[k].empty(); ++k) call.give(timeFirst(stack(results[k], 0)), k);
}

}  // namespace

Operators recurrentOperators() {
    return {
        {"GRU", recurrent<3>, kWidens, nullptr, hasPlainActivations},
        {"LSTM", recurrent<4>, kWidens, nullptr, hasPlainActivations},
        {"RNN", recurrent<1>, kWidens, nullptr, hasPlainActivations},
    };
}

}  // namespace ql
