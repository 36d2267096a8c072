// Which module of the training code each node came from.
#pragma once

#include "core/model/model.h"

namespace ql {

/// PyTorch's `namespace`, such as `: Net/block: Block/block.conv: Conv2d/conv2d: aten.conv2d`, as `block/conv`.
std::string scopeFromNamespace(std::string_view path);

/// Each node's module, such as `model/layers.17/mlp`; empty where none is known. It comes from the exporter's metadata,
/// or else from the slashes in node names, or where no name has any, from weights such as `fc.weight`. A node without
/// one joins the innermost module that it both reads from and feeds.
IdVector<NodeId, std::string> modulePaths(const Model& model);

/// As PyTorch writes it: `layer1/layer1.0/conv1` is `layer1.0.conv1`.
std::string dottedPath(std::string_view path);

/// The parts between slashes, but for empty ones, and at most 24.
std::vector<std::string_view> partsOf(std::string_view path);

/// What people call each node and tensor. Unlike labels, these are stored nowhere.
struct Titles {
    explicit Titles(const Model& model);

    /// Dotted, and without the wrappers that all share.
    IdVector<NodeId, std::string> modules;
    /// A label that has slashes says it all. Any other follows its module, which alone names its one layer.
    IdVector<NodeId, std::string> nodes;
    IdVector<TensorId, std::string> tensors;
};

}  // namespace ql
