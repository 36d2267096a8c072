#pragma once

#include "core/model/onnx_file.h"

namespace ql {

/// Replaces an ONNX file and its external data in one step: wherever the program is killed, the file at the path loads
/// with its own weights. The new data takes a name that is not in use, so the renaming of the model switches the pair.
class StagedModel {
public:
    /// The files of `source` are never removed. Weights of over `embeddedLimit` bytes in all become external data.
    StagedModel(const Path& path, const Model& source, uint64_t embeddedLimit = kMostEmbeddedBytes);

    /// Writes the model on the stage, in place of any that was written there before. Returns its bytes, with its data.
    uint64_t write(const Model& model);
    /// Where the written model can be read until the commit.
    Path path() const { return output_.path(); }
    /// Moves the model into place, and then removes the external data that only the replaced model needed.
    void commit();

private:
    Path stagedData() const { return path().parent_path() / dataName_; }

    StagedOutput output_;
    Path given_;
    const Model& source_;
    uint64_t embeddedLimit_;
    std::vector<Path> replacedData_;
    std::string dataName_;
};

}  // namespace ql
