#include "core/samples/npy.h"

#include <array>
#include <charconv>

#include "kernels/movement.h"

namespace ql {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr auto kCodes = std::to_array<std::pair<std::string_view, DType>>({
    {"f2", DType::Float16},
    {"f4", DType::Float32},
    {"f8", DType::Float64},
    {"i1", DType::Int8},
    {"i2", DType::Int16},
    {"i4", DType::Int32},
    {"i8", DType::Int64},
    {"u1", DType::UInt8},
    {"u2", DType::UInt16},
    {"u4", DType::UInt32},
    {"u8", DType::UInt64},
    {"b1", DType::Bool},
});

auto codeOf(DType type) { return std::ranges::find(kCodes, type, &std::pair<std::string_view, DType>::second); }

/// Returns the text that follows a key's colon in the header, which is a Python dictionary literal.
std::string_view fieldOf(std::string_view header, std::string_view key) {
    const size_t colon = header.find(':', header.find(key));
    const size_t start = colon == std::string_view::npos ? colon : header.find_first_not_of(' ', colon + 1);
    require(start != std::string_view::npos, "the array's header is damaged");
    return header.substr(start);
}

Shape parseShape(std::string_view field) {
    require(field.starts_with('(') && field.find(')') != std::string_view::npos, "the array's header is damaged");
    field = field.substr(0, field.find(')'));
    Shape shape;
    for (size_t at = field.find_first_of("-0123456789"); at != std::string_view::npos;
         at = field.find_first_of("-0123456789", at)) {
        const auto [end, failure] = std::from_chars(&field[at], field.data() + field.size(), shape.emplace_back());
        require(failure == std::errc() && shape.size() <= 64, "the array's header is damaged");
        at = end - field.data();
    }
    return shape;
}

Tensor readElements(const ByteReader& read, uint64_t offset, DType type, Shape shape, bool bigEndian) {
    Tensor values(type, std::move(shape));
    read(offset, values.byteSize(), values.data());
    const size_t size = elementSize(type);
    for (size_t at = 0; bigEndian && at < values.byteSize(); at += size)
        std::reverse(values.data() + at, values.data() + at + size);
    return type == DType::Bool ? values.reinterpreted(DType::UInt8).to(DType::Bool) : values;
}

}  // namespace

Array openNpy(const ByteReader& read, uint64_t fileSize) {
    std::array<char, 12> start{};
    require(fileSize > 0, "the file is empty");
    read(0, std::min<uint64_t>(fileSize, 8), start.data());
    require(std::string_view(start.data(), kMagic.size()) == kMagic, "this is not a NumPy array");
    const uint64_t lengthBytes = start[6] == 1 ? 2 : 4;
    uint32_t length = 0;
    read(8, lengthBytes, &length);
    const uint64_t offset = 8 + lengthBytes + length;
    require(offset <= fileSize && length < (1U << 20), "the array's header is truncated or damaged");
    std::string header(length, '\0');
    read(8 + lengthBytes, length, header.data());

    Array array{.shape = parseShape(fieldOf(header, "shape"))};
    const std::string_view description = fieldOf(header, "descr");
    const std::string_view code = description.substr(1, description.find_first_of("'\"", 1) - 1);
    for (const auto& [known, type] : kCodes)
        if (code.size() == 3 && code.ends_with(known)) array.type = type;
    if (array.type == DType::Undefined) {
        array.problem = code.ends_with('O') ? "it holds pickled Python objects; save a numeric array, or for samples "
                                              "of unequal shapes, a folder of .npz files"
                                            : formatted("its element type '{}' is not a number", code);
        return array;
    }
    require(elementCount(array.shape) * elementSize(array.type) <= fileSize - offset, "the array is truncated");
    const bool isFortran = fieldOf(header, "fortran_order").starts_with("True") && array.shape.size() > 1;
    array.rows = [read, offset, isFortran, type = array.type, whole = array.shape, bigEndian = code.starts_with('>'),
                  all = Tensor()](int64_t first, int64_t count) mutable {
        // In Fortran order each row is scattered over the whole file, so read the array once and keep it.
        if (isFortran) {
            Shape order = axisOrder(whole.size(), Layout::Plain);
            std::ranges::reverse(order);
            if (!all.valid())
                all = transpose(readElements(read, offset, type, {whole.rbegin(), whole.rend()}, bigEndian), order);
            return narrow(all, 0, first, count);
        }
        Shape shape = whole;
        if (shape.empty()) return readElements(read, offset, type, shape, bigEndian);
        shape[0] = count;
        return readElements(read, offset + first * sizeFrom(shape, 1) * elementSize(type), type, shape, bigEndian);
    };
    return array;
}

Array arrayOf(std::string name, Tensor values) {
    const auto held = std::make_shared<const Tensor>(std::move(values));
    return {std::move(name), held->type(), held->shape(), [held](int64_t first, int64_t count) {
                Shape shape = held->shape();
                if (shape.empty()) return *held;
                shape[0] = count;
                char* start = held->data() + first * sizeFrom(shape, 1) * elementSize(held->type());
                return Tensor(held->type(), shape, std::shared_ptr<void>(held, start));
            }};
}

Tensor forNumpy(const Tensor& tensor) {
    if (!isNumeric(tensor.type())) unsupported("{} values cannot be saved as a NumPy array", tensor.type());
    const DType widened = isFloat(tensor.type()) ? DType::Float32 : DType::Int8;
    return tensor.on(nullptr).plain().to(codeOf(tensor.type()) != kCodes.end() ? tensor.type() : widened);
}

std::string npyBytes(const Tensor& tensor) {
    const Tensor values = forNumpy(tensor);
    std::string header =
        formatted("{{'descr': '<{}', 'fortran_order': False, 'shape': (", codeOf(values.type())->first);
    for (const int64_t size : tensor.shape()) header += formatted("{},", size);
    header += ")}";
    header.append(63 - (header.size() + 10) % 64, ' ').push_back('\n');
    std::string bytes(kMagic);
    bytes += {1, 0, static_cast<char>(header.size() & 255), static_cast<char>(header.size() >> 8)};
    return bytes.append(header).append(values.data(), values.byteSize());
}

}  // namespace ql
