// Reading and writing ONNX files. Protobuf's headers are slow to compile, so this header does not expose them.
#pragma once

#include "core/model/model.h"
#include "core/support/files.h"
#include "core/support/isolation.h"
#include "core/support/progress.h"

namespace ql {

/// Reads a model and infers its types and shapes. A folder stands for its main model (see model_folder.h).
/// External weights are read when first needed. A failure of shape inference is only a warning to `progress`.
ModelPtr loadModel(const Path& fileOrFolder, const Progress& progress = {});

/// Like loadModel(), but parses bytes in memory. External data is looked for beside `path`.
ModelPtr parseModel(std::string_view bytes, const Path& path = {});

/// Reads a file that holds one serialised TensorProto.
Tensor loadTensor(const Path& path);

/// An ONNX file cannot exceed 2 GiB, so a model with more bytes of weights than this is written with external data.
constexpr uint64_t kMostEmbeddedBytes = 1'900'000'000;

/// Writes the model to `path`, which must not exist yet. If the weights total more than `embeddedLimit` bytes, they go
/// into the external data file `dataName` beside it, by default `path`.data. Returns the bytes written to both.
uint64_t writeModel(const Model& model, const Path& path, uint64_t embeddedLimit = kMostEmbeddedBytes,
                    const std::string& dataName = {});

/// Returns the bytes that writeModel() would write into one file, without reading the weights. The result may be a
/// few bytes too high.
uint64_t fileBytesOf(const Model& model);

/// Removes the node's metadata entries whose keys start with `prefix`.
void eraseMetadata(Node& node, std::string_view prefix);

/// Serialises the model without the values of its larger weights. The result can be parsed and drawn, but not run.
std::string skeletonOf(const Model& model);

/// Whether the file declares a shape for the value, or declares a type that has no shape, such as a sequence.
bool declaresShape(const Value& value);

/// Runs ONNX's checker on the file in the helper process. Returns the checker's complaint, or an empty string if the
/// file passes.
std::string checkModelFile(const Path& path, const Progress& progress = {});
extern const IsolatedTask kCheckModel;

/// Returns a serialised model that holds only the node `id`, with inputs i0, i1, … and outputs o0, o1, …. `inputs`
/// gives the type of each input; an entry that has a weight becomes an initializer.
std::string singleNodeModel(const Model& model, NodeId id, const std::vector<Value>& inputs, int opset);

}  // namespace ql
