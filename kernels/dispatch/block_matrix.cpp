#include "kernels/block_matrix.h"

#include "kernels/device/block_tasks.h"
#include "kernels/device/kernels.h"
#include "kernels/parallel.h"

namespace ql {
namespace {

using device::bitsAt;

void setBits(uint8_t* bytes, int64_t index, int bits, int value) {
    bytes[index * bits / 8] |= value << (index * bits % 8);
}

/// Adds `zero` to `length` values that lie `stride` apart. The rest of the block gets the zero point.
template <int kBits>
void packLevels(const int8_t* from, int64_t stride, int64_t length, int zero, std::span<uint8_t> block) {
    int64_t k = 0;
    for (uint8_t& byte : block) {
        int packed = 0;
        for (int shift = 0; shift < 8; shift += kBits, ++k)
            packed |= (zero + (k < length ? from[k * stride] : 0)) << shift;
        byte = static_cast<uint8_t>(packed);
    }
}

}  // namespace

BlockMatrix BlockMatrix::blank(int64_t columns, int64_t depth, int64_t block, int bits, bool hasZeros) {
    BlockMatrix matrix{columns, depth, block, bits};
    matrix.levels = Tensor::zeros(DType::UInt8, {columns, matrix.blocks(), matrix.blockBytes()});
    matrix.scales = Tensor::zeros(DType::Float32, {columns, matrix.blocks()});
    if (hasZeros) matrix.zeros = Tensor::zeros(DType::UInt8, {columns, matrix.zeroBytes()});
    return matrix;
}

void BlockMatrix::check() const {
    constexpr int64_t kLongestBlock = 1 << 15;  // its sums of bytes fit int32
    if ((bits != 2 && bits != 4 && bits != 8) || block < 16 || block % 16 != 0 || block > kLongestBlock)
        unsupported("there is no kernel for blocks of {} in {} bits", block, bits);
    require(columns > 0 && depth > 0 && depth <= kMaxElements, "a matrix of {} by {} is out of range", depth, columns);
    const int64_t count = elementCount(Shape{columns, blocks()});
    require(levels.type() == DType::UInt8 && levels.size() == count * blockBytes(),
            "weights of {} {} do not fit {} columns of {}", levels.type(), levels.shape(), columns,
            countText(blocks(), "block"));
    require(scales.type() == DType::Float32 && scales.size() == count, "scales of {} do not fit {} columns of {}",
            scales.shape(), columns, countText(blocks(), "block"));
    require(!zeros.valid() || (zeros.type() == DType::UInt8 && zeros.size() == columns * zeroBytes()) ||
                (zeros.type() == DType::Float32 && zeros.size() == count),
            "zero points of {} {} do not fit scales of {}", zeros.type(), zeros.shape(), scales.shape());
}

int BlockMatrix::levelAt(int64_t column, int64_t k) const {
    return bitsAt(levels.data<uint8_t>() + column * blocks() * blockBytes(), k, bits);
}

float BlockMatrix::zeroAt(int64_t column, int64_t blockIndex) const {
    if (zeros.type() == DType::Float32) return zeros.data<float>()[column * blocks() + blockIndex];
    return static_cast<float>(zeros.valid() ? bitsAt(zeros.data<uint8_t>() + column * zeroBytes(), blockIndex, bits)
                                            : 1 << (bits - 1));
}

Tensor BlockMatrix::dequantize(const std::vector<int64_t>& indices) const {
    if (levels.device() != nullptr) return device::widen(*this, &indices, *levels.device());
    Tensor values(DType::Float32, {std::ssize(indices), depth});
    parallelFor(std::ssize(indices), grainFor(depth), [&](int64_t first, int64_t last) {
        for (int64_t i = first; i < last; ++i) {
            for (int64_t b = 0; b < blocks(); ++b) {
                const float zero = zeroAt(indices[i], b);
                const float scale = scales.data<float>()[indices[i] * blocks() + b];
                for (int64_t k = b * block; k < std::min((b + 1) * block, depth); ++k)
                    values.data<float>()[i * depth + k] = (static_cast<float>(levelAt(indices[i], k)) - zero) * scale;
            }
        }
    });
    return values;
}

void BlockMatrix::put(int64_t first, const Tensor& centred, const Tensor& blockScales, const Tensor& blockZeros) const {
    const int64_t count = centred.dim(1);
    const int64_t each = blocks();
    const auto* from = centred.data<int8_t>();
    const auto pack = bits == 8 ? packLevels<8> : bits == 4 ? packLevels<4> : packLevels<2>;
    parallelFor(count, grainFor(depth), [&](int64_t begin, int64_t end) {
        for (int64_t b = 0; b < each; ++b) {
            const int64_t length = std::min(block, depth - b * block);
            for (int64_t i = begin; i < end; ++i) {
                const int64_t place = (first + i) * each + b;
                const int zero =
                    zeros.valid() ? static_cast<int>(blockZeros.data<float>()[b * count + i]) : 1 << (bits - 1);
                scales.data<float>()[place] = blockScales.data<float>()[b * count + i];
                if (zeros.valid()) setBits(zeros.data<uint8_t>() + (first + i) * zeroBytes(), b, bits, zero);
                pack(from + b * block * count + i, count, length, zero,
                     {levels.data<uint8_t>() + place * blockBytes(), static_cast<size_t>(blockBytes())});
            }
        }
    });
}

}  // namespace ql
