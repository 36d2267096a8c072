#pragma once

#include <initializer_list>
#include <variant>

#include "core/model/ids.h"
#include "core/model/weight.h"

namespace ql {

/// An attribute of a type that Quantlens does not interpret. It is kept as a serialised AttributeProto, and written
/// back unchanged.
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
    std::string domain;            // empty for the default domain, ai.onnx
    int opset = 0;                 // the domain's version; inside a function it may differ from the model's
    std::vector<TensorId> inputs;  // an omitted optional input has an invalid id
    std::vector<TensorId> outputs;
    std::vector<Attribute> attributes;
    GraphId graph;
    GraphId body;        // this call's own copy of the function's body; invalid if it calls no function
    NodeId origin;       // the node that a pass added this one for; invalid for a node from the file
    std::string scope;   // the module path, joined by slashes, if the exporter recorded one
    std::string extras;  // the other NodeProto fields, serialised, to be written back unchanged

    /// Set if the node does not fit the known definition of its operator. is() and isAny() then return false for every
    /// operator, so that no pass relies on the node.
    bool isMalformed = false;

    bool is(std::string_view type) const { return op == type && domain.empty() && !isMalformed; }
    bool isAny(std::initializer_list<std::string_view> names) const;
    std::string qualifiedOp() const { return domain.empty() ? op : domain + "." + op; }
    TensorId input(size_t i) const { return i < inputs.size() ? inputs[i] : TensorId(); }
    TensorId output(size_t i = 0) const { return i < outputs.size() ? outputs[i] : TensorId(); }

    /// Returns the node's function body if it has one, and otherwise the graphs in its attributes.
    std::vector<GraphId> subgraphs() const;

    const Attribute* find(std::string_view attribute) const;
    void set(std::string_view attribute, Attribute::Value value);
    void erase(std::string_view attribute);

    /// Returns the attribute's value, or null if the attribute is absent. Throws if it has another type.
    template <class T>
    const T* get(std::string_view attribute) const {
        const Attribute* found = find(attribute);
        if (found == nullptr) return nullptr;
        require(std::holds_alternative<T>(found->value), "attribute {} has the wrong type", attribute);
        return std::get_if<T>(&found->value);
    }
    /// Like get(), but also throws if the attribute is absent.
    template <class T>
    const T& need(std::string_view attribute) const {
        const T* value = get<T>(attribute);
        require(value != nullptr, "attribute {} is missing", attribute);
        return *value;
    }
    /// These read an int, boolean, float, string or ints attribute, and return `otherwise` if it is absent.
    int64_t integer(std::string_view attribute, int64_t otherwise) const;
    bool flag(std::string_view attribute, bool otherwise = false) const {
        return integer(attribute, otherwise ? 1 : 0) != 0;
    }
    float real(std::string_view attribute, float otherwise) const;
    std::string word(std::string_view attribute, std::string_view otherwise) const;
    Shape integers(std::string_view attribute, const Shape& otherwise = {}) const;
};

/// Whether the node can give different outputs in two runs with equal inputs.
bool isRandom(const Node& node);

}  // namespace ql
