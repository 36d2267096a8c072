#include "core/samples/deep_tiff.h"

#include <tiffio.h>

#include <algorithm>

#include "kernels/movement.h"

namespace ql {
namespace {

/// A TIFF file in memory, opened by libtiff.
class Tiff {
public:
    explicit Tiff(std::string_view bytes) : bytes_(bytes) {
        const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
        if (!options) throw std::bad_alloc();
        const auto silently = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
        TIFFOpenOptionsSetErrorHandlerExtR(options.get(), silently, nullptr);
        TIFFOpenOptionsSetWarningHandlerExtR(options.get(), silently, nullptr);
        handle_.reset(TIFFClientOpenExt(
            "picture", "rm", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
            [](thandle_t) { return 0; },
            [](thandle_t self) -> toff_t { return static_cast<Tiff*>(self)->bytes_.size(); }, nullptr, nullptr,
            options.get()));
        require(handle_ != nullptr, "the TIFF is damaged");
    }
    Tiff(const Tiff&) = delete;
    Tiff& operator=(const Tiff&) = delete;

    TIFF* get() const { return handle_.get(); }
    /// `T` must be the type that libtiff documents for the tag.
    template <class T>
    int64_t field(uint32_t tag) const {
        T value = 0;
        TIFFGetFieldDefaulted(get(), tag, &value);
        return value;
    }

private:
    static tmsize_t read(thandle_t self, void* out, tmsize_t size) {
        Tiff& tiff = *static_cast<Tiff*>(self);
        if (tiff.position_ >= tiff.bytes_.size()) return 0;
        const size_t count = tiff.bytes_.copy(static_cast<char*>(out), size, tiff.position_);
        tiff.position_ += count;
        return static_cast<tmsize_t>(count);
    }
    static toff_t seek(thandle_t self, toff_t offset, int whence) {
        Tiff& tiff = *static_cast<Tiff*>(self);
        if (whence != SEEK_SET) offset += whence == SEEK_CUR ? tiff.position_ : tiff.bytes_.size();
        return tiff.position_ = offset;
    }

    std::string_view bytes_;
    uint64_t position_ = 0;
    std::unique_ptr<TIFF, void (*)(TIFF*)> handle_{nullptr, TIFFClose};
};

/// Reads every channel (a "sample" in TIFF's terms) as uint16 [height, width, channels]. The file stores its pixels in
/// tiles or in strips, which are treated as tiles of full width. Channels are either interleaved or in separate planes.
Tensor samplesOf(const Tiff& tiff) {
    constexpr int64_t kMostValues = int64_t{1} << 30;
    const int64_t width = tiff.field<uint32_t>(TIFFTAG_IMAGEWIDTH);
    const int64_t height = tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH);
    const int64_t samples = tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    const bool isTiled = TIFFIsTiled(tiff.get()) != 0;
    const int64_t tileWidth = isTiled ? tiff.field<uint32_t>(TIFFTAG_TILEWIDTH) : width;
    const int64_t tileHeight = isTiled ? tiff.field<uint32_t>(TIFFTAG_TILELENGTH)
                                       : std::min(tiff.field<uint32_t>(TIFFTAG_ROWSPERSTRIP), height);
    const int64_t planes = tiff.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples : 1;
    require(std::min({width, height, samples, tileWidth, tileHeight}) > 0 &&
                elementCount(Shape{std::max(height, tileHeight), std::max(width, tileWidth), samples}) <= kMostValues,
            "the TIFF is damaged");
    const int64_t depth = samples / planes;
    const Tensor pixels(DType::UInt16, {planes, height, width, depth});
    std::vector<uint16_t> tile(tileHeight * tileWidth * depth);
    const auto readTile = isTiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    uint32_t index = 0;
    for (int64_t plane = 0; plane < planes; ++plane) {
        for (int64_t top = 0; top < height; top += tileHeight) {
            for (int64_t left = 0; left < width; left += tileWidth) {
                const int64_t rows = std::min(tileHeight, height - top);
                const tmsize_t got = readTile(tiff.get(), index++, tile.data(), 2 * std::ssize(tile));
                require(got >= 2 * rows * tileWidth * depth, "the TIFF is damaged");
                for (int64_t row = 0; row < rows; ++row)
                    std::copy_n(&tile[row * tileWidth * depth], std::min(tileWidth, width - left) * depth,
                                pixels.data<uint16_t>() + ((plane * height + top + row) * width + left) * depth);
            }
        }
    }
    return transpose(pixels, {1, 2, 0, 3}).reshaped({height, width, samples});
}

}  // namespace

Tensor decodeDeepTiff(std::string_view bytes, bool withAlpha) {
    const Tiff tiff(bytes);
    const int64_t bits = tiff.field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
    const bool isUnsigned = tiff.field<uint16_t>(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_UINT;
    if (bits != 16 || !isUnsigned)
        unsupported(
            "the TIFF has {} samples of {} bits, and only unsigned ones of up to 8, or of 16, are read; save "
            "the values as an array",
            isUnsigned ? "unsigned" : "signed or floating-point", bits);
    const int64_t photometric = tiff.field<uint16_t>(TIFFTAG_PHOTOMETRIC);
    const int64_t colours = photometric == PHOTOMETRIC_RGB ? 3 : 1;
    const int64_t samples = tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    if (photometric > PHOTOMETRIC_RGB || samples < colours || samples > colours + 1)
        unsupported("the 16-bit TIFF is neither grey nor RGB; save the values as an array");
    const Tensor pixels = samplesOf(tiff);
    for (int64_t i = 0; photometric == PHOTOMETRIC_MINISWHITE && i < pixels.size(); i += samples)
        pixels.data<uint16_t>()[i] ^= UINT16_MAX;
    Shape channels = colours == 3 ? Shape{0, 1, 2} : Shape{0, 0, 0};
    if (withAlpha) channels.push_back(samples > colours ? colours : -1);
    return take(pixels, 2, channels, Tensor::scalar<int32_t>(UINT16_MAX).to(DType::UInt16));
}

}  // namespace ql
