// Reading and writing ONNX files. Protobuf stays behind this header, because its own are slow to compile.
#pragma once

#include "core/model/model.h"
#include "core/support/files.h"
#include "core/support/isolation.h"
#include "core/support/progress.h"

namespace ql {

/// Reads the graph and infers its types and shapes. External weights are read when first needed. If
/// inference fails, it warns.
ModelPtr loadModel(const Path& fileOrFolder, const Progress& progress = {});

/// Like loadModel(), from bytes. External data is looked for beside `path`.
ModelPtr parseModel(std::string_view bytes, const Path& path = {});

/// Reads a file of one TensorProto.
Tensor loadTensor(const Path& path);

/// An ONNX file cannot exceed 2 GiB, so more weights than this go into a file of their own.
constexpr uint64_t kMostEmbeddedBytes = 1'900'000'000;

/// Writes a new file. Weights of over `embeddedLimit` bytes in all go into the file `dataName` beside it, by default
/// `path`.data. Returns the bytes written.
uint64_t writeModel(const Model& model, const Path& path, uint64_t embeddedLimit = kMostEmbeddedBytes,
                    const std::string& dataName = {});

/// The size of what writeModel() writes, or slightly more.
uint64_t exportedBytes(const Model& model);

/// The model's bytes without the values of its larger weights. It parses and draws, but does not run.
std::string skeletonOf(const Model& model);

/// Whether the file gave the tensor a shape, or a type that has none.
bool declaresShape(const Value& value);

/// Returns what ONNX's checker objects to, or nothing.
std::string checkModelFile(const Path& path);
extern const IsolatedTask kCheckModel;

/// A model of one node, with inputs i0, i1, … of these types and outputs o0, o1, …. An input with a weight here
/// becomes an initializer.
std::string singleNodeModel(const Model& model, NodeId id, const std::vector<Value>& inputs, int opset);

}  // namespace ql
