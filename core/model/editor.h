#pragma once

#include <unordered_map>

#include "core/model/model.h"

namespace ql {

class NameTable {
public:
    void reserve(const std::string& name) { taken_.try_emplace(name, 0); }

    /// `wish`, with a number after it if it is taken.
    std::string fresh(const std::string& wish);

private:
    std::unordered_map<std::string, int> taken_;  // with the last number tried
};

/// Adds to a model, under names that collide with nothing in any scope. Adding moves the tables: hold ids across a
/// call, not references.
class Editor {
public:
    explicit Editor(Model& model);

    Model& model() const { return model_; }

    TensorId addValue(GraphId graph, const std::string& name, ValueType type);
    TensorId addInitializer(GraphId graph, const std::string& name, WeightPtr weight);
    TensorId addInitializer(GraphId graph, const std::string& name, Tensor value) {
        return addInitializer(graph, name, makeWeight(std::move(value)));
    }

    /// Adds a node that writes `output`, in that tensor's graph, on behalf of `origin`.
    NodeId addNode(std::string op, std::vector<TensorId> inputs, TensorId output, NodeId origin,
                   std::vector<Attribute> attributes = {});

    /// Makes the node write a new tensor in place of one of its outputs, which then needs a new producer.
    TensorId divertOutput(NodeId node, size_t slot, std::string_view suffix);

    std::string freshValueName(const std::string& wish) { return valueNames_.fresh(wish); }
    std::string freshNodeName(const std::string& wish) { return nodeNames_.fresh(wish); }

    /// Restores the order of every graph, with each added node next to the one that it was made for.
    void sort();

private:
    Model& model_;
    NameTable valueNames_;
    NameTable nodeNames_;
};

/// Removes the nodes and initializers that were read in `original`, or are new, and that nothing reads now.
void removeOrphans(Model& model, const Model& original);

}  // namespace ql
