#include "core/support/hdf5.h"

#include <H5PLpublic.h>

#include <highfive/H5Utility.hpp>

#include "core/support/compression.h"
#include "core/support/hdf5_trial.h"

namespace ql::hdf5 {
namespace {

/// HDF5 has no native half type; h5py reads this one as float16.
class HalfType : public HighFive::DataType {
public:
    HalfType() {
        _hid = H5Tcopy(H5T_IEEE_F32LE);
        H5Tset_fields(_hid, 15, 10, 5, 0, 10);
        H5Tset_size(_hid, 2);
        H5Tset_ebias(_hid, 15);
    }
};

/// Returns the shape of the dataset's chunks, or an empty shape if the dataset is not chunked.
Shape chunkShape(const HighFive::DataSet& data) {
    const auto properties = data.getCreatePropertyList();
    if (H5Pget_layout(properties.getId()) != H5D_CHUNKED) return {};
    std::array<hsize_t, H5S_MAX_RANK> chunk{};
    const int rank = std::max(H5Pget_chunk(properties.getId(), H5S_MAX_RANK, chunk.data()), 0);
    return {chunk.begin(), chunk.begin() + rank};
}

}  // namespace

void translateErrors(const std::function<void()>& work) {
    // Closing a file writes to it, and so can fail. HighFive closes files in destructors and only logs such failures,
    // so they are detected through its logging callback.
    static bool closingFailed = false;
    [[maybe_unused]] static const bool kIsReady = [] {
        HighFive::register_logging_callback(
            [](HighFive::LogSeverity severity, const std::string&, const std::string&, int) {
                closingFailed = closingFailed || severity >= HighFive::LogSeverity::Error;
            });
        H5dont_atexit();                       // HDF5 would crash at exit when closing a file whose disk was full
        return H5PLset_loading_state(0) >= 0;  // a file must not be able to load a plug-in
    }();
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    std::string problem;
    errno = 0;
    closingFailed = false;
    try {
        work();
        if (!closingFailed) return;
        problem = "cannot write: HDF5 could not close it";
    } catch (const HighFive::Exception& failure) {
        problem = failure.what();
    }
    const bool isFull = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    fail(ErrorKind::Io, "{}", isFull ? "cannot write: " + std::generic_category().message(errno) : problem);
}

HighFive::FileAccessProps accessWithoutLocks() {
    HighFive::FileAccessProps access;
    // This is the default size. It is set because HighFive creates the property list only once something is added.
    access.add(HighFive::MetadataBlockSize(2048));
    H5Pset_file_locking(access.getId(), false, true);
    return access;
}

HighFive::File openToRead(const Path& path) {
    const HighFive::FileAccessProps access = accessWithoutLocks();
    require(fileSize(path) > 0 && H5Fis_accessible(path.c_str(), access.getId()) > 0, "this is not an HDF5 file");
    refuseIfFatal(path);
    return HighFive::File(path.string(), HighFive::File::ReadOnly, access);
}

bool holds(const HighFive::Group& group, const std::string& path) {
    for (size_t end = 0; end != std::string::npos;) {
        end = path.find('/', end + 1);
        H5L_info2_t link;
        if (H5Lget_info2(group.getId(), path.substr(0, end).c_str(), &link, H5P_DEFAULT) < 0 ||
            link.type != H5L_TYPE_HARD)
            return false;
    }
    return true;
}

HighFive::DataSet dataAt(const HighFive::Group& group, const std::string& path) {
    require(holds(group, path), "'{}' is missing, or is a link", path);
    HighFive::DataSet data = group.getDataSet(path);
    const auto properties = data.getCreatePropertyList();
    require(H5Pget_layout(properties.getId()) != H5D_VIRTUAL && H5Pget_external_count(properties.getId()) == 0,
            "'{}' keeps its values in other files, which are not followed", path);
    require(H5Pall_filters_avail(properties.getId()) > 0,
            "'{}' is compressed by a plug-in; save it with gzip, or with no compression", path);
    concerning(formatted("'{}'", path), [&] {
        hsize_t fileBytes = 0;
        H5Fget_filesize(data.getFile().getId(), &fileBytes);
        const uint64_t elementBytes = data.getDataType().getSize();
        require(elementBytes <= 1 << 20, "its elements are too large to be numbers or names");
        // A read unpacks whole chunks, which may be larger than the dataset.
        for (const Shape& shape : {shapeOf(data), chunkShape(data)})
            refuseInflating(std::min(data.getStorageSize(), uint64_t{fileBytes}), elementCount(shape) * elementBytes);
    });
    return data;
}

HighFive::DataType fileTypeOf(DType type) {
    using HighFive::create_datatype;
    switch (type) {
        case DType::Float16: return HalfType();
        case DType::Float32: return create_datatype<float>();
        case DType::Float64: return create_datatype<double>();
        case DType::Bool: return create_datatype<bool>();
        case DType::Int16: return create_datatype<int16_t>();
        case DType::Int32: return create_datatype<int32_t>();
        case DType::Int64: return create_datatype<int64_t>();
        case DType::UInt16: return create_datatype<uint16_t>();
        case DType::UInt32: return create_datatype<uint32_t>();
        case DType::UInt64: return create_datatype<uint64_t>();
        default: return integerLimits(type).first < 0 ? create_datatype<int8_t>() : create_datatype<uint8_t>();
    }
}

DType typeOf(const HighFive::DataSet& data) {
    const HighFive::DataType type = data.getDataType();
    const H5T_class_t kind = H5Tget_class(type.getId());
    if (kind == H5T_ENUM) return type == fileTypeOf(DType::Bool) ? DType::Bool : DType::Undefined;
    using enum DType;
    for (const DType each : {Float16, Float32, Float64, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64}) {
        const bool isSameKind = isFloat(each) ? kind == H5T_FLOAT
                                              : kind == H5T_INTEGER && (H5Tget_sign(type.getId()) == H5T_SGN_2) ==
                                                                           (integerLimits(each).first < 0);
        if (isSameKind && type.getSize() == elementSize(each)) return each;
    }
    return Undefined;
}

Shape shapeOf(const HighFive::DataSet& data) {
    const std::vector<size_t> sizes = data.getDimensions();
    return {sizes.begin(), sizes.end()};
}

int64_t chunkRows(const HighFive::DataSet& data) {
    const Shape chunk = chunkShape(data);
    return chunk.empty() ? 1 : std::max<int64_t>(chunk[0], 1);
}

Tensor read(const HighFive::DataSet& data) {
    const Shape shape = shapeOf(data);
    return readRows(data, 0, shape.empty() ? 1 : shape[0]);
}

Tensor readRows(const HighFive::DataSet& data, int64_t first, int64_t count) {
    const DType type = typeOf(data);
    require(type != DType::Undefined && H5Sget_simple_extent_type(data.getSpace().getId()) != H5S_NULL,
            "'{}' holds no numbers", data.getPath());
    Shape shape = shapeOf(data);
    std::vector<size_t> offsets(shape.size());
    if (!shape.empty()) std::tie(offsets[0], shape[0]) = std::pair(first, count);
    const Tensor values(type, shape);
    if (shape.empty()) {
        data.read_raw(values.data(), fileTypeOf(type));
    } else if (values.size() > 0) {
        data.select(offsets, std::vector<size_t>(shape.begin(), shape.end())).read_raw(values.data(), fileTypeOf(type));
    }
    return type == DType::Bool ? values.reinterpreted(DType::UInt8).to(DType::Bool) : values;
}

void write(HighFive::Group& group, const std::string& path, const Tensor& given) {
    const Tensor value = given.type() == DType::BFloat16 ? given.plain().to(DType::Float32) : given.plain();
    const HighFive::DataSpace space =
        value.rank() == 0 ? HighFive::DataSpace::Scalar()
                          : HighFive::DataSpace(std::vector<size_t>(value.shape().begin(), value.shape().end()));
    const HighFive::DataType type = fileTypeOf(value.type());
    HighFive::DataSet data = group.createDataSet(path, space, type);
    if (value.size() > 0) data.write_raw(value.data(), type);
}

}  // namespace ql::hdf5
