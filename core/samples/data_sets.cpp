#include "core/samples/data_sets.h"

#include "core/support/hdf5.h"

namespace ql {
namespace {

/// The file is opened for each read: an array may be dropped on any thread, and a handle may not.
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
    array.rows = [path, name](int64_t first, int64_t count) {
        Tensor rows;
        hdf5::guard(
            [&] { rows = hdf5::readRows(hdf5::dataAt(hdf5::openToRead(path).getGroup("/"), name), first, count); });
        return rows;
    };
    return array;
}

}  // namespace

std::vector<Array> openDataSets(const Path& path) {
    constexpr size_t kMostGroups = 1024;
    std::vector<Array> arrays;
    hdf5::guard([&] {
        const HighFive::Group root = hdf5::openToRead(path).getGroup("/");
        require(!root.hasAttribute("model_hash"), "this is a capture, not samples; it can give ranges");
        std::vector<std::string> groups{""};
        for (size_t i = 0; i < std::min(groups.size(), kMostGroups); ++i) {
            for (const std::string& member : root.getGroup("/" + groups[i]).listObjectNames()) {
                const std::string name = groups[i] + member;
                if (hdf5::holds(root, name) && root.getObjectType(name) == HighFive::ObjectType::Group) {
                    groups.push_back(name + "/");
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
