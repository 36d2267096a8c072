#include "core/samples/deep_png.h"

#include <png.h>

#include <bit>
#include <cstring>

namespace ql {
namespace {

constexpr size_t kBitDepthOffset = 24;

/// The state of one decoding. libpng reports errors by longjmp, which skips destructors, so everything that has a
/// destructor lives here, outside the function that calls setjmp.
struct Png {
    explicit Png(std::string_view bytes) : rest(bytes) {
        if (info == nullptr) throw std::bad_alloc();
    }
    ~Png() { png_destroy_read_struct(&reader, &info, nullptr); }
    Png(const Png&) = delete;
    Png& operator=(const Png&) = delete;

    std::string_view rest;
    Tensor pixels;
    png_structp reader =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, [](png_structp, const char*) {});
    png_infop info = png_create_info_struct(reader);
};

void read(Png& png, bool withAlpha) {
    if (setjmp(png_jmpbuf(png.reader)) != 0) invalid("the PNG is damaged");  // NOLINT(modernize-avoid-setjmp-longjmp)
    png_set_read_fn(png.reader, &png.rest, [](png_structp reader, png_bytep out, size_t size) {
        std::string_view& rest = *static_cast<std::string_view*>(png_get_io_ptr(reader));
        if (size > rest.size()) png_longjmp(reader, 1);
        std::memcpy(out, rest.data(), size);
        rest.remove_prefix(size);
    });
    png_read_info(png.reader, png.info);
    for (const auto transform : {png_set_expand, png_set_gray_to_rgb}) transform(png.reader);
    withAlpha ? png_set_add_alpha(png.reader, 0xFFFF, PNG_FILLER_AFTER) : png_set_strip_alpha(png.reader);
    if (std::endian::native == std::endian::little) png_set_swap(png.reader);
    const int passes = png_set_interlace_handling(png.reader);
    png_read_update_info(png.reader, png.info);
    png.pixels =
        Tensor(DType::UInt16, {png_get_image_height(png.reader, png.info), png_get_image_width(png.reader, png.info),
                               png_get_channels(png.reader, png.info)});
    for (int pass = 0; pass < passes; ++pass)
        for (int64_t y = 0; y < png.pixels.dim(0); ++y)
            png_read_row(png.reader, png.pixels.data<uint8_t>() + y * png_get_rowbytes(png.reader, png.info), nullptr);
}

}  // namespace

bool isDeepPng(std::string_view bytes) {
    return bytes.starts_with("\x89PNG") && bytes.size() > kBitDepthOffset && bytes[kBitDepthOffset] == 16;
}

Tensor decodeDeepPng(std::string_view bytes, bool withAlpha) {
    Png png(bytes);
    read(png, withAlpha);
    return png.pixels;
}

}  // namespace ql
