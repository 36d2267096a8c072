#pragma once

#include <functional>
#include <map>
#include <set>

#include <filesystem>
#include "core/model/node.h"

namespace ql {

struct Dim {
    int64_t size = -1;  // -1 if it is not fixed
    std::string symbol;
};

struct ValueType {
    DType element = DType::Undefined;
    std::optional<std::vector<Dim>> dims;  // absent if even the rank is unknown
    std::string opaque;                    // the serialised TypeProto of an Opaque value

    static ValueType of(DType element, const Shape& shape);

    int rank() const { return dims ? static_cast<int>(dims->size()) : -1; }
    /// Returns the size of each axis, with -1 where it is not fixed. The result is empty if the rank is unknown.
    Shape sizes() const;
    std::string shapeText() const;  // such as batch×3×224×224
    std::string describe() const;   // such as float32 batch×3×224×224
};

/// A tensor of the graph.
struct Value {
    std::string name;
    GraphId graph;
    NodeId producer;   // invalid for an input or an initializer
    ValueType type;    // as declared and inferred
    WeightPtr weight;  // set for an initializer and for a Constant node's output
    std::string info;  // the serialised ValueInfoProto, if the file has one
};

struct Graph {
    std::string name;
    NodeId owner;                  // the node that holds this subgraph; invalid for the main graph
    std::vector<NodeId> nodes;     // in topological order
    std::vector<TensorId> inputs;  // includes the initializers that the file also lists as inputs
    std::vector<TensorId> outputs;
    std::vector<TensorId> initializers;
    std::string extras;  // the other GraphProto fields, serialised, to be written back unchanged
};

constexpr GraphId kMainGraph{0};

/// An ONNX model, with every graph's nodes and tensors in the same flat tables. A subgraph reads outer tensors by
/// their ids.
///
/// A pass works on a copy, which shares the weights. The pass only appends to the tables, and removes a node by taking
/// it out of its graph's list. An id therefore means the same thing in the original and in every model made from it.
struct Model {
    IdVector<NodeId, Node> nodes;
    IdVector<TensorId, Value> values;
    IdVector<GraphId, Graph> graphs;

    int64_t irVersion = 0;
    std::map<std::string, int> opsets;  // by domain
    std::string producer;
    std::string description;
    std::vector<std::pair<std::string, std::string>> metadata;
    std::string extras;     // the ModelProto without its graph, opsets and functions, serialised
    std::string functions;  // a serialised ModelProto of the local functions, until they are inlined

    std::filesystem::path path;  // the file that the model was read from; empty if there is none
    uint64_t fileBytes = 0;
    Key fileKey;
    std::vector<WeightPtr> externalWeights;
    std::set<std::filesystem::path> dataFiles;  // the paths of the external data files
    /// What the user has stated about the model's task, which core/task follows in place of its inferences. It may be
    /// null.
    std::shared_ptr<const struct Corrections> corrections;
    std::string inferenceProblem;  // why types and shapes are missing, if shape inference failed

    const Node& operator[](NodeId id) const { return nodes[id]; }
    const Value& operator[](TensorId id) const { return values[id]; }
    const Graph& operator[](GraphId id) const { return graphs[id]; }
    Node& operator[](NodeId id) { return nodes[id]; }
    Value& operator[](TensorId id) { return values[id]; }
    Graph& operator[](GraphId id) { return graphs[id]; }

    int opset() const;
    DType typeOf(TensorId id) const { return id.valid() ? values[id].type.element : DType::Undefined; }
    const Weight* weightOf(TensorId id) const { return id.valid() ? values[id].weight.get() : nullptr; }

    /// Returns the node that a pass added this node for, or `id` itself if the node comes from the file.
    NodeId originOf(NodeId id) const { return nodes[id].origin.valid() ? nodes[id].origin : id; }

    /// Returns the inputs that a caller must feed: the main graph's inputs, without those that are initializers.
    std::vector<TensorId> inputs() const;
    const std::vector<TensorId>& outputs() const { return graphs[kMainGraph].outputs; }

    /// Returns a hash of the model's file and its external data. The first call may have to read all the external
    /// weights.
    Key hash() const;
};

using ModelPtr = std::shared_ptr<const Model>;

/// One value for each of the model's inputs, in their order.
using Feed = std::vector<Tensor>;

/// Runs a model on one feed, and returns all of its outputs.
using RunModel = std::function<std::vector<Tensor>(const Feed&)>;

}  // namespace ql
