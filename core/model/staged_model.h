#pragma once

#include "core/model/onnx_file.h"

namespace ql {

/// Replaces an ONNX file and its external data atomically: whenever the program is killed, the file at the path still
/// loads with its own weights. The new data file takes an unused name, so renaming the model file switches both.
class StagedModel {
public:
    /// `source` is the model that the output is made from; its files are never removed, and it must outlive this
    /// object. If the weights total more than `embeddedLimit` bytes, they are written as external data.
    StagedModel(const Path& path, const Model& source, uint64_t embeddedLimit = kMostEmbeddedBytes);

    /// Puts the weights into external data of this name, whatever their size. No file may have that name yet.
    void useExternalData(std::string name) {
        dataName_ = std::move(name);
        embeddedLimit_ = 0;
    }
    /// Writes the model to the staging folder, replacing any earlier write. Returns the bytes written, including the
    /// external data.
    uint64_t write(const Model& model);
    /// Returns the path at which the written model can be read until commit().
    Path path() const { return output_.path(); }
    /// Moves the model into place, and then removes the external data that only the replaced model needed.
    void commit();

private:
    Path stagedData() const { return path().parent_path() / dataName_; }

    StagedOutput output_;
    Path requestedPath_;
    const Model& source_;
    uint64_t embeddedLimit_;
    std::vector<Path> replacedData_;
    std::string dataName_;
};

}  // namespace ql
