#include "core/support/hdf5_trial.h"

#include <hdf5.h>

#include <H5PLpublic.h>
#include <ranges>
#include <vector>

#include "kernels/error.h"

namespace ql::hdf5 {
namespace {

// These functions only look for crashes and hangs. They ignore ordinary failures, which the actual read reports.

/// Reads the data if it consists of variable-length strings, which are stored in a heap that has no checksum. Closes
/// `type` and `space`.
void readStrings(hid_t type, hid_t space, const std::function<herr_t(void*)>& read) {
    constexpr hssize_t kMaxStrings = 1 << 26;
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    if (H5Tis_variable_str(type) > 0 && count > 0 && count <= kMaxStrings) {
        std::vector<char*> strings(count);
        if (read(static_cast<void*>(strings.data())) >= 0)
            H5Treclaim(type, space, H5P_DEFAULT, static_cast<void*>(strings.data()));
    }
    H5Sclose(space);
    H5Tclose(type);
}

herr_t tryAttribute(hid_t object, const char* name, const H5A_info_t* /*info*/, void* /*unused*/) {
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    const hid_t type = H5Aget_type(attribute);
    readStrings(type, H5Aget_space(attribute), [&](void* out) { return H5Aread(attribute, type, out); });
    H5Aclose(attribute);
    return 0;
}

void tryDataSet(hid_t data) {
    const hid_t properties = H5Dget_create_plist(data);
    if (H5Pget_layout(properties) != H5D_VIRTUAL && H5Pget_external_count(properties) == 0) {
        H5Dget_storage_size(data);  // walks the index of its chunks
        const hid_t type = H5Dget_type(data);
        readStrings(type, H5Dget_space(data),
                    [&](void* out) { return H5Dread(data, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out); });
    }
    H5Pclose(properties);
}

herr_t tryObject(hid_t file, const char* name, const H5O_info2_t* info, void* /*unused*/) {
    const hid_t object = H5Oopen(file, name, H5P_DEFAULT);
    H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, tryAttribute, nullptr);
    if (info->type == H5O_TYPE_DATASET) tryDataSet(object);
    H5Oclose(object);
    return 0;
}

/// Gives `read` the open file, unless it does not open. `read` returns a negative value if it fails.
void withFile(std::string_view path, const std::function<herr_t(hid_t)>& read) {
    H5PLset_loading_state(0);  // a file must not be able to load a plug-in
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    const hid_t file = H5Fopen(std::string(path).c_str(), H5F_ACC_RDONLY, access);
    const bool succeeded = file < 0 || read(file) >= 0;
    H5Fclose(file);
    H5Pclose(access);
    // End the helper after a failure: the handles left open would be reused for the next file of the same name.
    if (!succeeded) std::abort();
}

std::string walkFile(std::string_view path, const Note& /*note*/) {
    withFile(path, [](hid_t file) {
        return H5Ovisit3(file, H5_INDEX_NAME, H5_ITER_NATIVE, tryObject, nullptr, H5O_INFO_BASIC);
    });
    return "";
}

/// Returns the names with a zero byte after each.
std::string listRootAttributes(std::string_view path, const Note& /*note*/) {
    std::string names;
    const auto add = [](hid_t /*object*/, const char* name, const H5A_info_t* /*info*/, void* list) -> herr_t {
        static_cast<std::string*>(list)->append(name).push_back('\0');
        return 0;
    };
    withFile(path, [&](hid_t file) { return H5Aiterate2(file, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names); });
    return names;
}

}  // namespace

const IsolatedTask kListRootAttributes{"list HDF5 attributes", listRootAttributes};
const IsolatedTask kWalkFile{"walk HDF5 file", walkFile};

void refuseIfFatal(const Path& path) {
    constexpr uint64_t kBytesPerSecond = 500'000;  // the pace of walking a file made entirely of small objects
    static std::set<std::tuple<Path, uint64_t, std::filesystem::file_time_type>> verified;
    const std::tuple version(path, fileSize(path), std::filesystem::last_write_time(path));
    if (verified.contains(version)) return;
    const auto seconds = static_cast<int>(std::min<uint64_t>(3 + fileSize(path) / kBytesPerSecond, 300));
    require(isolate(kWalkFile, std::filesystem::absolute(path).string(), seconds).survived,
            "this HDF5 file is damaged");
    verified.insert(version);
}

std::set<std::string> rootAttributesOf(const Path& path) {
    constexpr int kSeconds = 3;
    const Isolated listed = isolate(kListRootAttributes, std::filesystem::absolute(path).string(), kSeconds);
    if (!listed.survived) return {};
    std::set<std::string> names;
    for (const auto name : std::views::split(listed.words, '\0')) names.emplace(name.begin(), name.end());
    names.erase("");
    return names;
}

}  // namespace ql::hdf5
