#include <charconv>
#include <cstring>

#include "core/model/proto.h"
#include "kernels/movement.h"
#include "kernels/system_limits.h"

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

namespace ql {
namespace {

namespace fs = std::filesystem;

/// Makes a tensor from raw_data bytes, unpacking types of under 8 bits. A large tensor takes ownership of `bytes`
/// instead of copying them. The caller must have checked their length.
Tensor fromRaw(DType type, const Shape& shape, std::string bytes) {
    const int bits = storedBits(type);
    if (bits >= 8 && bytes.size() >= 1024 && type != DType::Bool) {  // heap memory, so aligned to 16 bytes
        const auto owner = std::make_shared<std::string>(std::move(bytes));
        return {type, shape, std::shared_ptr<void>(owner, owner->data())};
    }
    Tensor tensor(type, shape);
    if (bits >= 8) {
        std::memcpy(tensor.data(), bytes.data(), tensor.byteSize());
        if (type == DType::Bool)
            for (uint8_t& value : tensor.span<uint8_t>()) value = value != 0 ? 1 : 0;
        return tensor;
    }
    const bool isSigned = type == DType::Int4 || type == DType::Int2;
    for (int64_t i = 0; i < tensor.size(); ++i) {
        const auto high = static_cast<uint8_t>(static_cast<uint8_t>(bytes[i * bits / 8]) << (8 - bits - i * bits % 8));
        tensor.data<uint8_t>()[i] = isSigned ? static_cast<int8_t>(high) >> (8 - bits) : high >> (8 - bits);
    }
    return tensor;
}

/// Concatenates the low `width` bytes of each value of a repeated field.
template <class Field>
std::string fieldBytes(const Field& field, size_t width = sizeof(typename Field::value_type)) {
    std::string bytes(field.size() * width, '\0');
    for (int i = 0; i < field.size(); ++i) std::memcpy(bytes.data() + i * width, field.data() + i, width);
    return bytes;
}

std::string takeBytes(onnx::TensorProto& proto, DType type) {
    if (proto.has_raw_data()) return std::move(*proto.mutable_raw_data());
    switch (type) {
        case DType::Float32:
        case DType::Complex64: return fieldBytes(proto.float_data());
        case DType::Float64:
        case DType::Complex128: return fieldBytes(proto.double_data());
        case DType::Int64: return fieldBytes(proto.int64_data());
        case DType::UInt32:
        case DType::UInt64: return fieldBytes(proto.uint64_data(), elementSize(type));
        default: return fieldBytes(proto.int32_data(), elementSize(type));
    }
}

bool isInside(const Path& file, const Path& folder) {
    const Path relative = file.lexically_relative(folder);
    return !relative.empty() && *relative.begin() != "..";
}

/// Whether `folder` is inside a Hugging Face cache, and `file` is in the blob store that all repositories of that cache
/// share. The store must carry the marker `.huggingface-shared-blobs`.
bool isInSharedStore(const Path& file, const Path& folder) {
    std::error_code ignored;
    for (Path cache = folder; cache.has_relative_path(); cache = cache.parent_path())
        if (const Path store = cache.parent_path() / "blobs"; cache.filename().string().starts_with("models--") &&
                                                              fs::exists(store / ".huggingface-shared-blobs", ignored))
            return isInside(file, fs::weakly_canonical(store, ignored));
    return false;
}

/// Resolves the location of external data, following symbolic links. A link may leave the model's folder only in the
/// ways that a Hugging Face cache needs: to the folder that the model's own link leads to, or to the shared blob store.
/// The second case arises when a small model file stays in its repository while its large data goes to the store.
Path resolveExternal(const std::string& location, const Path& modelPath) {
    const Path folder = fs::absolute(modelPath).parent_path();
    std::error_code ignored;
    Path file = fs::weakly_canonical(folder / location, ignored);
    const Path home = fs::weakly_canonical(folder, ignored);
    require(isInside(file, home) || isInside(file, fs::weakly_canonical(modelPath, ignored).parent_path()) ||
                isInSharedStore(file, home),
            "its external data '{}' is a link that leaves the model's folder", location);
    return file;
}

Tensor readRaw(const HeldFile& file, uint64_t offset, DType type, const Shape& shape) {
    const uint64_t length = ceilDiv(elementCount(shape) * storedBits(type), 8);
    require(offset <= file.size() && length <= file.size() - offset, "the file is truncated: it ends at byte {}",
            file.size());
    if (storedBits(type) >= 8 && type != DType::Bool) {
        Tensor values(type, shape);
        file.read(offset, length, values.data());
        return values;
    }
    std::string bytes(length, '\0');
    file.read(offset, length, bytes.data());
    return fromRaw(type, shape, std::move(bytes));
}

void requireBytes(uint64_t given, DType type, const Shape& shape) {
    const int64_t needed = ceilDiv(elementCount(shape) * storedBits(type), 8);
    require(given == needed, "it has {} bytes of data, but {} {} needs {}", given, type, shape, needed);
}

WeightPtr externalWeight(const onnx::TensorProto& proto, DType type, const Shape& shape, const Path& modelPath,
                         bool mayDrop) {
    const uint64_t length = ceilDiv(elementCount(shape) * storedBits(type), 8);
    std::string location;
    uint64_t offset = 0;
    for (const auto& entry : proto.external_data()) {
        const std::string& value = entry.value();
        if (entry.key() == "location") location = value;
        if (entry.key() != "offset" && entry.key() != "length") continue;
        uint64_t number = 0;
        require(std::from_chars(value.data(), value.data() + value.size(), number).ec == std::errc(),
                "its external {} '{}' is not a number", entry.key(), value);
        // A length of 0 means the length that the tensor's shape implies, as it does in ONNX Runtime.
        require(entry.key() == "offset" || number == length || number == 0,
                "its external data has {} bytes, but its shape needs {}", number, length);
        if (entry.key() == "offset") offset = number;
    }
    require(!location.empty() && !modelPath.empty(), "its data is external, but there is no file to look in");
    require(!Path(location).has_root_path() && isInside(Path(location).lexically_normal(), "."),
            "its external data '{}' lies outside the model's folder", location);
    const Path file = resolveExternal(location, modelPath);
    std::error_code missing;
    const fs::file_time_type written = fs::last_write_time(file, missing);
    const auto read = [=, name = proto.name(), wasMissing = bool(missing)] {
        return concerning(formatted("weight '{}' in {}", name, file), [&] {
            const HeldFile held(file);
            std::error_code ignored;
            if (wasMissing || fs::last_write_time(file, ignored) != written)
                fail(ErrorKind::Io, "the file changed after the model was opened; open the model again");
            return readRaw(held, offset, type, shape);
        });
    };
    return std::make_shared<const Weight>(type, shape, read, mayDrop && length >= kLeastDroppableBytes);
}

}  // namespace

uint64_t largestResidentModel() { return std::min<uint64_t>(400'000'000, memoryLimit() / 4); }

WeightPtr readWeight(const onnx::TensorProto& proto, const HeldFile& file, uint64_t offset, uint64_t length) {
    const std::string subject = formatted("tensor '{}'", proto.name());
    return concerning(subject, [&] {
        const DType type = dtypeFromCode(proto.data_type());
        const Shape shape(proto.dims().begin(), proto.dims().end());
        requireBytes(length, type, shape);
        return std::make_shared<const Weight>(
            type, shape, [=] { return concerning(subject, [&] { return readRaw(file, offset, type, shape); }); }, true);
    });
}

WeightPtr readWeight(onnx::TensorProto& proto, const Path& modelPath, bool mayDrop) {
    return concerning(formatted("tensor '{}'", proto.name()), [&] {
        const DType type = dtypeFromCode(proto.data_type());
        require(type != DType::Undefined, "it has no element type");
        const Shape shape(proto.dims().begin(), proto.dims().end());
        const int64_t count = elementCount(shape);
        if (type == DType::String) {
            require(proto.string_data_size() == count, "it has {} strings, but its shape is {}",
                    proto.string_data_size(), shape);
            Tensor strings(type, shape);
            std::ranges::copy(proto.string_data(), strings.data<std::string>());
            return makeWeight(std::move(strings));
        }
        if (proto.data_location() == onnx::TensorProto::EXTERNAL)
            return externalWeight(proto, type, shape, modelPath, mayDrop);
        std::string bytes = takeBytes(proto, type);
        requireBytes(bytes.size(), type, shape);
        return makeWeight(fromRaw(type, shape, std::move(bytes)));
    });
}

WeightPtr readWeight(onnx::SparseTensorProto& proto, const Path& modelPath) {
    const WeightPtr values = readWeight(*proto.mutable_values(), modelPath);
    const WeightPtr indices = readWeight(*proto.mutable_indices(), modelPath);
    const Shape shape(proto.dims().begin(), proto.dims().end());
    const int64_t count = elementCount(shape);
    return std::make_shared<const Weight>(values->type(), shape, [=, name = proto.values().name()] {
        const Shape positions = indices->value().values<int64_t>();
        const Shape limits = indices->shape().size() == 2 ? shape : Shape{count};
        require(positions.size() == values->size() * limits.size(),
                "sparse tensor '{}' has not one index for each value", name);
        const Tensor source = values->value();
        Tensor dense = Tensor::zeros(source.type(), shape);
        for (int64_t i = 0; i < source.size(); ++i) {
            int64_t offset = 0;
            for (size_t axis = 0; axis < limits.size(); ++axis) {
                const int64_t position = positions[i * limits.size() + axis];
                require(position >= 0 && position < limits[axis], "sparse tensor '{}' has an index out of range", name);
                offset = offset * limits[axis] + position;
            }
            copyElements(source, i, dense, offset, 1);
        }
        return dense;
    });
}

std::string rawBytes(const Tensor& tensor) {
    const Tensor plain = tensor.plain();
    const int bits = storedBits(tensor.type());
    if (bits >= 8) return {plain.data(), plain.byteSize()};
    std::string bytes(ceilDiv(tensor.size() * bits, 8), '\0');
    for (int64_t i = 0; i < tensor.size(); ++i) {
        char& byte = bytes[i * bits / 8];
        byte = static_cast<char>(byte | (plain.data<uint8_t>()[i] & ((1 << bits) - 1)) << (i * bits % 8));
    }
    return bytes;
}

ValueType readType(const onnx::TypeProto& proto) {
    if (proto.value_case() == onnx::TypeProto::VALUE_NOT_SET) return {};
    if (!proto.has_tensor_type()) return {.element = DType::Opaque, .opaque = proto.SerializeAsString()};
    ValueType type{dtypeFromCode(proto.tensor_type().elem_type())};
    if (!proto.tensor_type().has_shape()) return type;
    std::vector<Dim>& dims = type.dims.emplace();
    for (const auto& dim : proto.tensor_type().shape().dim()) {
        const bool invented = dim.dim_param().starts_with("unk__");  // a symbol made up by shape inference
        dims.push_back(
            {dim.has_dim_value() ? std::max<int64_t>(dim.dim_value(), -1) : -1, invented ? "" : dim.dim_param()});
    }
    return type;
}

void writeType(const ValueType& type, onnx::TypeProto& proto) {
    if (type.element == DType::Undefined) return;
    if (type.element == DType::Opaque) return require(proto.ParseFromString(type.opaque), "a type is damaged");
    proto.mutable_tensor_type()->set_elem_type(static_cast<int>(type.element));
    if (!type.dims) return;
    auto* shape = proto.mutable_tensor_type()->mutable_shape();
    for (const Dim& dim : *type.dims) {
        auto* written = shape->add_dim();
        if (dim.size >= 0) written->set_dim_value(dim.size);
        if (dim.size < 0 && !dim.symbol.empty()) written->set_dim_param(dim.symbol);
    }
}

Tensor loadTensor(const Path& path) {
    return concerning(path, [&] {
        onnx::TensorProto proto;
        require(proto.ParseFromString(readFile(path)), "this is not an ONNX tensor");
        return readWeight(proto, path)->value();
    });
}

}  // namespace ql
