// Helpers for all code that uses HDF5. HighFive is slow to compile, so no other header includes this one. Only one
// thread may use HDF5.
#pragma once

#include <highfive/H5File.hpp>
#include <optional>

#include "core/support/files.h"
#include "kernels/tensor.h"

namespace ql::hdf5 {

/// Runs `work` with HDF5's own error printing turned off, and rethrows HDF5's failures as Quantlens errors.
void translateErrors(const std::function<void()>& work);

/// Runs `work` under translateErrors(), with errors that name the file.
template <class Work>
auto on(const Path& path, const Work& work) {
    return concerning(path, [&] {
        if constexpr (std::is_void_v<decltype(work())>) {
            translateErrors(work);
        } else {
            std::optional<decltype(work())> result;
            translateErrors([&] { result.emplace(work()); });
            return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access): it throws otherwise
        }
    });
}

/// Returns access properties that turn file locking off, because locking fails on some NFS mounts. Quantlens does not
/// need locks: it writes each file in a staging folder that no other program uses.
HighFive::FileAccessProps accessWithoutLocks();
HighFive::File openToRead(const Path& path);
/// Whether the path leads to an object through the file's own hard links. Links to other files are never followed.
bool holds(const HighFive::Group& group, const std::string& path);
/// Opens the dataset at `path`. Throws if it is missing, keeps its values in other files, needs a compression plug-in,
/// or is implausibly large for its stored size.
HighFive::DataSet dataAt(const HighFive::Group& group, const std::string& path);

HighFive::DataType fileTypeOf(DType type);
/// Returns the dataset's element type, or DType::Undefined if it holds neither numbers nor booleans.
DType typeOf(const HighFive::DataSet& data);
Shape shapeOf(const HighFive::DataSet& data);
/// Returns the size of a chunk along the first axis: how many rows are stored and compressed together. Returns 1 for a
/// dataset without chunks.
int64_t chunkRows(const HighFive::DataSet& data);
Tensor read(const HighFive::DataSet& data);
/// Reads the rows [first, first + count) along the first axis.
Tensor readRows(const HighFive::DataSet& data, int64_t first, int64_t count);
/// Writes the tensor as a new dataset at `path`. BF16 is written as float32.
void write(HighFive::Group& group, const std::string& path, const Tensor& given);

}  // namespace ql::hdf5
