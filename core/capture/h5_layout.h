// What reading and writing captures share. HighFive is slow to compile, so only those two files include this.
#pragma once

#include <highfive/H5File.hpp>

#include "core/model/model.h"
#include "core/support/files.h"

namespace ql {

constexpr int kCaptureVersion = 1;

/// Where each tensor's group is: /tensors/<name>, or /scopes/<owner>/tensors/<name>.
IdVector<TensorId, std::string> groupPaths(const Model& model);

/// Runs `work` with HDF5's own printing off, and turns its failures into errors that name the file.
void withHdf5(const Path& path, const std::function<void()>& work);

}  // namespace ql
