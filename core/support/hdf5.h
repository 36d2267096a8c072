// What all code that touches HDF5 shares. HighFive is slow to compile, so no other header includes this. Only one
// thread may use HDF5.
#pragma once

#include <highfive/H5File.hpp>
#include <optional>

#include "core/support/files.h"
#include "kernels/tensor.h"

namespace ql::hdf5 {

/// Runs `work` with HDF5's own printing off, and turns its failures into errors.
void translateErrors(const std::function<void()>& work);

/// Runs `work` under translateErrors(), with errors that name the file.
template <class Work>
auto on(const Path& path, const Work& work) {
    return concerning(path.string(), [&] {
        if constexpr (std::is_void_v<decltype(work())>) {
            translateErrors(work);
        } else {
            std::optional<decltype(work())> result;
            translateErrors([&] { result.emplace(work()); });
            return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access): it throws otherwise
        }
    });
}

/// Locking fails on some NFS mounts. Nothing here needs it: a file is written where no other program sees it.
HighFive::FileAccessProps accessWithoutLocks();
HighFive::File openToRead(const Path& path);
/// Whether the path leads to an object through the file's own hard links. Links to other files are never followed.
bool holds(const HighFive::Group& group, const std::string& path);
/// Refuses one that is missing, whose values lie in other files, or that is far larger than what is stored of it.
HighFive::DataSet dataAt(const HighFive::Group& group, const std::string& path);

HighFive::DataType fileTypeOf(DType type);
/// Undefined unless it holds numbers.
DType typeOf(const HighFive::DataSet& data);
Shape shapeOf(const HighFive::DataSet& data);
/// How many indices of the first axis are stored, and compressed, together.
int64_t chunkRows(const HighFive::DataSet& data);
Tensor read(const HighFive::DataSet& data);
/// Indices [first, first + count) of the first axis.
Tensor readRows(const HighFive::DataSet& data, int64_t first, int64_t count);
/// BF16 is written as float32.
void write(HighFive::Group& group, const std::string& path, const Tensor& given);

}  // namespace ql::hdf5
