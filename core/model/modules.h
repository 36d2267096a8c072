// Works out which module of the training code (such as a torch.nn.Module) each node came from.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Converts the `namespace` metadata that PyTorch's exporter puts on a node to a module path. For example, `:
/// Net/block: Block/block.conv: Conv2d/conv2d: aten.conv2d` becomes `block/conv`.
std::string scopeFromNamespace(std::string_view path);

/// Returns each node's module path, such as `model/layers.17/mlp`, or an empty string where none is known. The path
/// comes from the exporter's metadata, or else from the slashes in the node's name. If no name has slashes, weight
/// names such as `fc.weight` are used. A node that still has no module joins the innermost module that it both reads
/// from and feeds.
IdVector<NodeId, std::string> modulePaths(const Model& model);

/// Converts a module path to PyTorch's dotted form: `layer1/layer1.0/conv1` becomes `layer1.0.conv1`.
std::string dottedPath(std::string_view path);

/// Splits a path at its slashes, and returns at most the first 24 non-empty parts. The parts are views into `path`.
std::vector<std::string_view> partsOf(std::string_view path);

/// The names under which nodes and tensors are shown to users. Unlike labels (see labels.h), titles are never stored in
/// a file.
struct Titles {
    explicit Titles(const Model& model);

    /// Each node's module in dotted form, without the outer modules that all nodes share.
    IdVector<NodeId, std::string> modules;
    /// Each node's title. A node whose name has slashes, or that has no module, keeps its label. A module's only node,
    /// or its only Conv or MatMul, is titled by the module alone. Any other node is titled `module/label`.
    IdVector<NodeId, std::string> nodes;
    IdVector<TensorId, std::string> tensors;
};

}  // namespace ql
