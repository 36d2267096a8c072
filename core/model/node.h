#pragma once

#include <initializer_list>
#include <variant>

#include "core/model/ids.h"
#include "core/model/weight.h"

namespace ql {

/// An attribute of a kind that only passes through, as its serialised AttributeProto.
struct RawAttribute {
    std::string bytes;
};

struct Attribute {
    using Value = std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>,
                               std::vector<std::string>, WeightPtr, GraphId, RawAttribute>;
    std::string name;
    Value value;
};

struct Node {
    std::string name;
    std::string op;
    std::string domain;            // empty for ONNX's own
    int opset = 0;                 // of its domain, where it was written: a function's may differ from the model's
    std::vector<TensorId> inputs;  // an invalid id for one left out
    std::vector<TensorId> outputs;
    std::vector<Attribute> attributes;
    GraphId graph;
    GraphId body;        // of the function that it calls, copied for this call
    NodeId origin;       // the node that a pass made it for; invalid for one from the file
    std::string scope;   // the modules that it came from, joined by slashes, where the exporter recorded them
    std::string extras;  // the fields that only pass through, serialised

    /// It does not fit its ONNX operator as that is known here. It then `is` no operator, so that no pass trusts it.
    bool isMalformed = false;

    bool is(std::string_view type) const { return op == type && domain.empty() && !isMalformed; }
    bool isAny(std::initializer_list<std::string_view> names) const;
    std::string qualifiedOp() const { return domain.empty() ? op : domain + "." + op; }
    TensorId input(size_t i) const { return i < inputs.size() ? inputs[i] : TensorId(); }
    TensorId output(size_t i = 0) const { return i < outputs.size() ? outputs[i] : TensorId(); }

    /// Its graph attributes, and its body.
    std::vector<GraphId> subgraphs() const;

    const Attribute* find(std::string_view attribute) const;
    void set(std::string_view attribute, Attribute::Value value);
    void erase(std::string_view attribute);

    /// Null if the attribute is absent; an error if it has another type.
    template <class T>
    const T* get(std::string_view attribute) const {
        const Attribute* found = find(attribute);
        if (found == nullptr) return nullptr;
        require(std::holds_alternative<T>(found->value), "attribute {} has the wrong type", attribute);
        return std::get_if<T>(&found->value);
    }
    template <class T>
    const T& need(std::string_view attribute) const {
        const T* value = get<T>(attribute);
        require(value != nullptr, "attribute {} is missing", attribute);
        return *value;
    }
    int64_t integer(std::string_view attribute, int64_t otherwise) const;
    bool flag(std::string_view attribute, bool otherwise = false) const {
        return integer(attribute, otherwise ? 1 : 0) != 0;
    }
    float real(std::string_view attribute, float otherwise) const;
    std::string word(std::string_view attribute, std::string_view otherwise) const;
    Shape integers(std::string_view attribute, const Shape& otherwise = {}) const;
};

/// Whether two runs with equal inputs can differ.
bool isRandom(const Node& node);

}  // namespace ql
