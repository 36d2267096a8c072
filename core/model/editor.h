#pragma once

#include <unordered_map>

#include "core/model/model.h"

namespace ql {

/// Hands out names that are unique among all the names reserved or handed out so far.
class NameTable {
public:
    void reserve(const std::string& name) { taken_.try_emplace(name, 0); }

    /// Reserves and returns `preferred`. If that name is taken, a suffix such as `_1` is appended.
    std::string fresh(const std::string& preferred);

private:
    std::unordered_map<std::string, int> taken_;  // each name, with the last suffix number tried for it
};

/// Adds tensors and nodes to a model, under names that are unique across all of its graphs. Adding may reallocate the
/// model's tables, so keep ids rather than references across a call.
class Editor {
public:
    explicit Editor(Model& model);

    Model& model() const { return model_; }

    TensorId addValue(GraphId graph, const std::string& name, ValueType type);
    TensorId addInitializer(GraphId graph, const std::string& name, WeightPtr weight);
    TensorId addInitializer(GraphId graph, const std::string& name, Tensor value) {
        return addInitializer(graph, name, makeWeight(std::move(value)));
    }

    /// Adds a node that produces `output`, in that tensor's graph. `origin` is the existing node that the new one is
    /// made for; see Node::origin. Call sort() afterwards to restore the topological order.
    NodeId addNode(std::string op, std::vector<TensorId> inputs, TensorId output, NodeId origin,
                   std::vector<Attribute> attributes = {});

    /// Redirects output `slot` of the node to a new tensor, named after the old one plus `suffix`, and returns the new
    /// tensor. The caller must then give the old tensor a new producer.
    TensorId divertOutput(NodeId node, size_t slot, std::string_view suffix);

    std::string freshValueName(const std::string& preferred) { return valueNames_.fresh(preferred); }
    std::string freshNodeName(const std::string& preferred) { return nodeNames_.fresh(preferred); }

    /// Restores the topological order of every graph, keeping each added node next to its origin.
    void sort();

private:
    Model& model_;
    NameTable valueNames_;
    NameTable nodeNames_;
};

/// Removes the nodes and initializers that a pass has left unused: those that nothing reads now, and that are new or
/// were read in `original`. Anything that was already unused in `original` is kept.
void removeOrphans(Model& model, const Model& original);

}  // namespace ql
