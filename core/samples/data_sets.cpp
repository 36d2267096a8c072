#include "core/samples/data_sets.h"

#include "core/support/hdf5.h"
#include "kernels/movement.h"

namespace ql {
namespace {

/// Reads a dataset a block of rows at a time, since HDF5 decompresses a whole chunk to get any row of it. The file is
/// reopened for each block, because an `Array` may be destroyed on any thread, and an HDF5 handle may not.
class BlockReader {
public:
    BlockReader(Path path, std::string name) : path_(std::move(path)), name_(std::move(name)) {}

    Tensor operator()(int64_t first, int64_t count) {
        if (!block_.valid() || (block_.rank() > 0 && (first < first_ || first + count > first_ + block_.dim(0))))
            hdf5::translateErrors([&] { readBlock(first, count); });
        return block_.rank() > 0 ? narrow(block_, 0, first - first_, count) : block_;
    }

private:
    void readBlock(int64_t first, int64_t count) {
        constexpr int64_t kLeastBytes = 4 << 20;
        constexpr int64_t kMostBytes = 256 << 20;
        block_ = {};
        const HighFive::DataSet data = hdf5::dataAt(hdf5::openToRead(path_).getGroup("/"), name_);
        const Shape shape = hdf5::shapeOf(data);
        if (shape.empty()) {
            block_ = hdf5::read(data);
            return;
        }
        const int64_t rowBytes = std::max<int64_t>(sizeFrom(shape, 1) * elementSize(hdf5::typeOf(data)), 1);
        const int64_t chunkRows = hdf5::chunkRows(data);
        const int64_t rows =
            std::min(chunkRows * ceilDiv(kLeastBytes, chunkRows * rowBytes), ceilDiv(kMostBytes, rowBytes));
        first_ = first / rows * rows;
        const int64_t end = std::max(std::min(ceilDiv(first + count, rows) * rows, shape[0]), first + count);
        block_ = hdf5::readRows(data, first_, end - first_);
    }

    Path path_;
    std::string name_;
    int64_t first_ = 0;
    Tensor block_;
};

Array arrayAt(const Path& path, const HighFive::Group& root, const std::string& name) {
    Array array{name};
    try {
        const HighFive::DataSet data = hdf5::dataAt(root, name);
        array.type = hdf5::typeOf(data);
        array.shape = hdf5::shapeOf(data);
        elementCount(array.shape);
        require(array.type != DType::Undefined, "it holds no numbers");
    } catch (const Error& error) {
        array.problem = error.what();
    }
    array.rows = BlockReader(path, name);
    return array;
}

}  // namespace

std::vector<Array> openDataSets(const Path& path) {
    // Hard links can make a circle of groups.
    constexpr size_t kMostGroups = 16384;
    constexpr int64_t kDeepest = 24;
    std::vector<Array> arrays;
    hdf5::translateErrors([&] {
        const HighFive::Group root = hdf5::openToRead(path).getGroup("/");
        require(!root.hasAttribute("model_hash"), "this is a capture, not samples; it can give ranges");
        std::vector<std::string> groups{""};
        for (size_t i = 0; i < std::min(groups.size(), kMostGroups); ++i) {
            for (const std::string& member : root.getGroup("/" + groups[i]).listObjectNames()) {
                const std::string name = groups[i] + member;
                if (hdf5::holds(root, name) && root.getObjectType(name) == HighFive::ObjectType::Group) {
                    if (std::ranges::count(name, '/') < kDeepest) groups.push_back(name + "/");
                } else {
                    arrays.push_back(arrayAt(path, root, name));
                }
            }
        }
    });
    require(!arrays.empty(), "the file holds no dataset");
    return arrays;
}

}  // namespace ql
