
#include "core/model/schema.h"
#include "core/quant/emit/passes.h"
#include "kernels/expression.h"

namespace ql {
namespace {

class CastInserter {
public:
    explicit CastInserter(Draft& draft) : draft_(draft), model_(draft.model), editor_(draft.editor()) {}

    void run() {
        for (const NodeId id : liveNodes(model_)) {
            current_ = id;
            const DType type = halfTypeOf(draft_.precisionOf(id));
            if (type != DType::Undefined) {
                if (const auto slots = slotsComputingIn(
                        model_, model_[id], simulates(type) ? opsetForTypes(model_, type) : model_.opset(), type))
                    convertNode(*slots, type);
            }
            if (model_[id].is("Cast")) skipRoundTrip();
            if (!model_[id].isAny({"Shape", "Size"})) continue;
            if (const auto made = halves_.find(model_[id].input(0)); made != halves_.end())
                model_[id].inputs[0] = made->second;
        }
    }

private:
    bool simulates(DType type) const { return draft_.target().simulates(type); }

    static std::string suffixOf(DType type) {
        return type == DType::Float16 ? "_fp16" : type == DType::BFloat16 ? "_bf16" : "_fp32";
    }

    void addCast(TensorId from, TensorId to) {
        editor_.addNode("Cast", {from}, to, current_, {{"to", static_cast<int64_t>(model_.typeOf(to))}});
    }

    /// Avoids a round trip through FP32 at a Cast of the model's own. A Cast from 16 bits is noted as having a 16-bit
    /// version of its output. A Cast to 16 bits whose input has such a version becomes an Identity of that version.
    void skipRoundTrip() {
        Node& node = model_[current_];
        const DType to = model_.typeOf(node.output());
        if (isHalf(model_.typeOf(node.input(0))) && to == DType::Float32) halves_.emplace(node.output(), node.input(0));
        const auto made = halves_.find(node.input(0));
        if (simulates(to) || made == halves_.end() || model_.typeOf(made->second) != to) return;
        node.op = "Identity";
        node.inputs[0] = made->second;
        node.attributes.clear();
    }

    /// Returns the tensor cast to `type`. Each graph gets one such Cast, which its nodes share.
    TensorId cast(TensorId id, DType type) {
        const GraphId graph = model_[current_].graph;
        TensorId& converted = casts_[{id, graph, type}];
        if (!converted.valid()) {
            converted = editor_.addValue(graph, model_[id].name + suffixOf(type), {type, model_[id].type.dims});
            addCast(id, converted);
        }
        return converted;
    }

    TensorId convertWeight(TensorId id, DType type) {
        const WeightPtr weight = model_[id].weight;
        const std::string name = model_[id].name;
        const double limit = type == DType::Float16 ? kFloat16Max : 3.3895313892515355e38;
        const auto [least, greatest] = cpu::finiteRange(weight->value());
        if (std::max(-least, greatest) > limit)
            draft_.plan.warnings.push_back(formatted("weight '{}' reaches {:g} and was clamped to {:g}, the largest {}",
                                                     name, std::max(-least, greatest), limit, type));
        return draft_.addWeight(
            name + suffixOf(type), draft_.derive(weight->key().with(formatted("clamped {}", type)), [&] {
                Program program;
                const Expr value = load(program, weight->value());
                return evaluate(where(compute(Fn::Abs, value) < HUGE_VAL, clip(value, -limit, limit), value),
                                DType::Float32, type);
            }));
    }

    TensorId inHalf(TensorId id, DType type) {
        if (const auto made = halves_.find(id); made != halves_.end() && model_.typeOf(made->second) == type)
            return made->second;
        if (!model_[id].weight) return cast(id, type);
        TensorId& converted = casts_[{id, kMainGraph, type}];
        if (!converted.valid()) converted = convertWeight(id, type);
        return converted;
    }

    /// Converts the current node to `type`. Each original FP32 output is now produced by a Cast, which is dropped later
    /// if nothing reads it. If the target simulates the type, the node itself stays in FP32 between Casts that round,
    /// and so computes exactly what it would in 16 bits.
    void convertNode(const TypedSlots& slots, DType type) {
        for (size_t slot = 0; slot < slots.inputs.size(); ++slot) {
            if (!slots.inputs[slot] || !model_[current_].inputs[slot].valid()) continue;
            const TensorId half = inHalf(model_[current_].inputs[slot], type);
            const TensorId input = simulates(type) ? cast(half, DType::Float32) : half;
            model_[current_].inputs[slot] = input;
        }
        for (size_t slot = 0; slot < slots.outputs.size(); ++slot) {
            const TensorId output = model_[current_].outputs[slot];
            if (!slots.outputs[slot] || !output.valid()) continue;
            TensorId half = editor_.divertOutput(current_, slot, simulates(type) ? "_exact" : suffixOf(type));
            if (simulates(type)) {
                half = cast(half, type);
                casts_[{half, model_[current_].graph, DType::Float32}] = output;
            }
            model_[half].type.element = type;
            model_[output].type.element = DType::Float32;
            addCast(half, output);
            halves_[output] = half;
            if (draft_.plan.carriers.has(output)) draft_.plan.carriers[output] = half;
        }
    }

    Draft& draft_;
    Model& model_;
    Editor& editor_;
    NodeId current_;                       // the node being quantized
    std::map<TensorId, TensorId> halves_;  // maps an FP32 tensor to its existing 16-bit version
    std::map<std::tuple<TensorId, GraphId, DType>, TensorId> casts_;
};

}  // namespace

void insertCasts(Draft& draft) { CastInserter(draft).run(); }

}  // namespace ql
