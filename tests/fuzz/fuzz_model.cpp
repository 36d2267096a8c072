// Reads a model, lays it out, runs it, quantizes it, and runs that.
#include <onnx/defs/schema.h>

#include <csetjmp>
#include <csignal>
#include <random>

#include "core/capture/capture.h"
#include "core/engine/support.h"
#include "core/layout/diagram.h"
#include "core/model/onnx_file.h"
#include "core/model/schema.h"
#include "core/quant/statistics/work.h"
#include "core/support/isolation.h"
#include "tests/fuzz/harness.h"

namespace ql::fuzz {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// Changes one field of a model. Changing its bytes would nearly always leave no protobuf at all.
class Mutator {
public:
    Mutator(onnx::ModelProto& model, unsigned seed) : graph_(*model.mutable_graph()), dice_(seed) { collect(model); }

    void mutate() {
        const unsigned way = dice_() % 8;
        if (way < 2) {
            resize();
        } else if (way < 4 && graph_.node_size() > 0) {
            setAttribute(*graph_.mutable_node(static_cast<int>(dice_() % graph_.node_size())));
        } else if (!places_.empty()) {
            changeField();
        }
        for (onnx::TensorProto& weight : *graph_.mutable_initializer())
            if (dice_() % 32 != 0) fitData(weight);
    }

private:
    /// Changes a size wherever it occurs, so that the shapes still fit each other.
    void resize() {
        const auto from = static_cast<int64_t>(1 + dice_() % 8);
        const int64_t to = pick(std::to_array<int64_t>({0, 0, 1, 2, 7, 33, 70}));
        for (onnx::ValueInfoProto& input : *graph_.mutable_input())
            for (auto& dim : *input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim())
                if (dim.dim_value() == from) dim.set_dim_value(to);
        for (onnx::TensorProto& weight : *graph_.mutable_initializer())
            if (weight.data_type() != onnx::TensorProto::INT64) std::ranges::replace(*weight.mutable_dims(), from, to);
    }

    /// One that the operator has.
    void setAttribute(onnx::NodeProto& node) {
        const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op_type());
        if (schema == nullptr || schema->attributes().empty()) return;
        const auto& formal = std::next(schema->attributes().begin(), dice_() % schema->attributes().size())->second;
        onnx::AttributeProto& attribute = *node.add_attribute();
        attribute.set_name(formal.name);
        attribute.set_type(formal.type);
        attribute.set_i(integer());
        attribute.set_f(real());
        for (unsigned count = dice_() % 5; count > 0; --count) attribute.add_ints(dice_() % 2 == 0 ? 1 : integer());
    }

    static void fitData(onnx::TensorProto& weight) {
        attempt([&] {
            const int64_t count = elementCount(Shape(weight.dims().begin(), weight.dims().end()));
            if (count > 10'000) return;
            if (weight.has_raw_data())
                weight.mutable_raw_data()->resize(ceilDiv(count * storedBits(dtypeFromCode(weight.data_type())), 8),
                                                  60);
            if (weight.int64_data_size() > 0) weight.mutable_int64_data()->resize(static_cast<int>(count), 1);
            if (weight.float_data_size() > 0) weight.mutable_float_data()->resize(static_cast<int>(count), 1);
        });
    }

    void changeField() {
        const auto [message, field, index] = pick(places_);
        const auto& access = *message->GetReflection();
        if (index >= 0 && dice_() % 4 == 0) return rearrange(*message, field, index);
        switch (field->cpp_type()) {
            case Field::CPPTYPE_INT64:
                return index < 0 ? access.SetInt64(message, field, integer())
                                 : access.SetRepeatedInt64(message, field, index, integer());
            case Field::CPPTYPE_INT32:  // mostly an element type
                return index < 0 ? access.SetInt32(message, field, static_cast<int>(dice_() % 27))
                                 : access.SetRepeatedInt32(message, field, index, static_cast<int>(integer()));
            case Field::CPPTYPE_FLOAT:
                return index < 0 ? access.SetFloat(message, field, real())
                                 : access.SetRepeatedFloat(message, field, index, real());
            case Field::CPPTYPE_STRING:
                return index < 0 ? access.SetString(message, field, words(*field, access.GetString(*message, field)))
                                 : access.SetRepeatedString(message, field, index, pick(names_));
            default: return access.ClearField(message, field);
        }
    }

    struct Place {
        Message* message;
        const Field* field;
        int index;  // -1 unless it is repeated
    };

    void collect(Message& message) {
        const auto& access = *message.GetReflection();
        std::vector<const Field*> fields;
        access.ListFields(message, &fields);
        for (const Field* field : fields) {
            const int count = field->is_repeated() ? std::min(access.FieldSize(message, field), 32) : 0;
            for (int i = field->is_repeated() ? 0 : -1; i < count; ++i) {
                const bool isMessage = field->cpp_type() == Field::CPPTYPE_MESSAGE;
                const int weight = isMessage || field->name() == "name" ? 1 : 4;
                places_.insert(places_.end(), weight, {&message, field, i});
                if (isMessage)
                    collect(i < 0 ? *access.MutableMessage(&message, field)
                                  : *access.MutableRepeatedMessage(&message, field, i));
                if (field->type() == Field::TYPE_STRING && i >= 0)
                    names_.push_back(access.GetRepeatedString(message, field, i));
            }
        }
    }

    /// Removes an element of a list, or adds one.
    void rearrange(Message& message, const Field* field, int index) {
        const auto& access = *message.GetReflection();
        if (dice_() % 2 == 0) {
            access.SwapElements(&message, field, index, access.FieldSize(message, field) - 1);
            access.RemoveLast(&message, field);
        } else if (field->cpp_type() == Field::CPPTYPE_MESSAGE) {
            access.AddMessage(&message, field)->CopyFrom(access.GetRepeatedMessage(message, field, index));
        } else if (field->cpp_type() == Field::CPPTYPE_INT64) {
            access.AddInt64(&message, field, integer());
        } else if (field->cpp_type() == Field::CPPTYPE_STRING) {
            access.AddString(&message, field, pick(names_));
        }
    }

    std::string words(const Field& field, std::string before) {
        static const std::vector<OperatorInfo> kOperators = allOperators();
        if (field.name() == "op_type") return pick(kOperators).name;
        if (field.type() != Field::TYPE_BYTES || before.empty()) return pick(names_);
        LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(before.data()), before.size(), before.size());
        return before;
    }

    int64_t integer() {
        constexpr auto kEdges = std::to_array<int64_t>({0, 0, 1, -1, 1000, 1 << 20, INT32_MAX, INT32_MIN,
                                                        int64_t{1} << 32, int64_t{1} << 39, INT64_MAX, INT64_MIN});
        return dice_() % 2 == 0 ? pick(kEdges) : static_cast<int64_t>(dice_() % (dice_() % 2 == 0 ? 10 : 30)) - 4;
    }

    float real() {
        return pick(std::to_array<float>({0, -1, 0.5F, 3, 1e-40F, 1e10F, -3e38F, INFINITY, -INFINITY, NAN}));
    }

    template <class List>
    List::value_type pick(const List& list) {
        return list[dice_() % list.size()];
    }

    onnx::GraphProto& graph_;
    std::mt19937 dice_;
    std::vector<Place> places_;
    std::vector<std::string> names_{""};
};

}  // namespace

void tryBytes(std::string_view bytes) {
    const ModelPtr model = parseModel(bytes);
    const Scopes scopes(*model);
    for (const GraphId graph : model->graphs.ids()) {
        const Diagram diagram(*model, &scopes, {.graph = graph, .foldsScopes = true});
        layout::arrange(std::vector<layout::Size>(diagram.boxes.size(), {80, 30}), diagram.edges);
    }
    SampleOptions options{"random:1"};
    for (const TensorId input : model->inputs()) {  // large inputs take long, and reach no other code
        for (const Dim& dim : (*model)[input].type.dims.value_or(std::vector<Dim>()))
            if (!dim.symbol.empty()) options.dims[dim.symbol] = 2;
        if (elementsOf(*model, input, nullptr) > 20'000) return;
    }
    const Samples samples = openSamples(model, options);
    const Engine engine = nativeEngine();
    std::optional<Records> records;
    attempt([&] { Session(*model, engine).run(samples.read(0), {}, impatient()); });
    attempt([&] { records = capture(unquantizedPlan(model), samples, engine, {}, impatient()).records; });
    const Recipe recipe{.base = static_cast<Precision>(1 + bytes.size() % 4),
                        .target = static_cast<Target>(bytes.size() % 3)};
    quantizeAndRun(model, recipe, records ? &*records : nullptr, samples);
}

}  // namespace ql::fuzz

// In place of the real one, whose helper would take most of a fuzzer's time. It outlives a fault, but not a hang.
ql::Isolated ql::isolate(const IsolatedTask& task, std::string_view request, int /*seconds*/,
                         const Progress& /*progress*/) {
    static sigjmp_buf escape;
    static Isolated outcome;
    constexpr std::array kFaults{SIGSEGV, SIGFPE, SIGABRT};
    std::array<struct sigaction, kFaults.size()> before{};
    struct sigaction leave{};
    leave.sa_handler = [](int) { siglongjmp(escape, 1); };
    for (size_t i = 0; i < kFaults.size(); ++i) sigaction(kFaults[i], &leave, &before[i]);
    outcome = {};
    if (sigsetjmp(escape, 1) == 0)
        outcome = {true, task.work(request, [](std::string_view note) { outcome.words = note; })};
    for (size_t i = 0; i < kFaults.size(); ++i) sigaction(kFaults[i], &before[i], nullptr);
    return outcome;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls this
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
    onnx::ModelProto model;
    if (seed % 16 == 0 || !model.ParseFromArray(data, static_cast<int>(size)))
        return LLVMFuzzerMutate(data, size, room);
    for (unsigned i = 0; i <= seed / 16 % 3; ++i) ql::fuzz::Mutator(model, seed + i).mutate();
    return model.SerializeToArray(data, static_cast<int>(room)) ? model.ByteSizeLong() : size;
}
