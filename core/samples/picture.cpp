#include "core/samples/picture.h"

#include <bit>
#include <csetjmp>
#include <cstdio>
#include <cstring>

// After <cstdio>, which they need.
#include <jerror.h>
#include <jpeglib.h>
#include <png.h>

#include "kernels/movement.h"

namespace ql {
namespace {

/// Both libraries report a failure by longjmp, so all that has a destructor lives here, outside the frame that jumps.
struct Decoding {
    std::string_view bytes;
    Tensor pixels;
    std::string exif, problem;

    void allocate(int64_t height, int64_t width, int64_t channels, DType type = DType::UInt8) {
        constexpr int64_t kMostPixels = int64_t{1} << 28;
        if (height * width > kMostPixels)
            unsupported("the picture has ", width, "×", height, " pixels; the limit is ", kMostPixels);
        pixels = Tensor(type, {height, width, channels});
    }
    uint8_t* row(int64_t y) const {
        return pixels.data<uint8_t>() + y * pixels.dim(1) * pixels.dim(2) * elementSize(pixels.type());
    }
};

struct Jpeg : jpeg_error_mgr {
    jpeg_decompress_struct reader{};
    std::jmp_buf escape{};
    std::array<char, JMSG_LENGTH_MAX> message{};

    Jpeg() : jpeg_error_mgr() {
        reader.err = jpeg_std_error(this);
        error_exit = [](j_common_ptr info) {
            auto* self = static_cast<Jpeg*>(info->err);
            self->format_message(info, self->message.data());
            std::longjmp(self->escape, 1);  // NOLINT(modernize-avoid-setjmp-longjmp): the library's only way out
        };
        emit_message = [](j_common_ptr info, int) {  // it would fill what is missing with grey
            if (info->err->msg_code == JWRN_JPEG_EOF || info->err->msg_code == JWRN_HIT_MARKER)
                info->err->error_exit(info);
        };
    }
    ~Jpeg() { jpeg_destroy_decompress(&reader); }
    Jpeg(const Jpeg&) = delete;
    Jpeg& operator=(const Jpeg&) = delete;
};

void readJpeg(Jpeg& jpeg, Decoding& decoding) {
    jpeg_decompress_struct& reader = jpeg.reader;
    if (setjmp(jpeg.escape) != 0)
        invalid("the JPEG is damaged: ", jpeg.message.data());  // NOLINT(modernize-avoid-setjmp-longjmp)
    jpeg_create_decompress(&reader);
    jpeg_mem_src(&reader, reinterpret_cast<const uint8_t*>(decoding.bytes.data()), decoding.bytes.size());
    jpeg_save_markers(&reader, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&reader, TRUE);
    for (jpeg_saved_marker_ptr marker = reader.marker_list; marker != nullptr; marker = marker->next)
        if (marker->data_length > 6 && std::memcmp(marker->data, "Exif", 4) == 0)
            decoding.exif.assign(marker->data + 6, marker->data + marker->data_length);
    const bool isInk = reader.num_components == 4;
    reader.out_color_space = isInk ? JCS_CMYK : JCS_RGB;
    decoding.allocate(reader.image_height, reader.image_width, isInk ? 4 : 3);
    jpeg_start_decompress(&reader);
    while (reader.output_scanline < reader.output_height) {
        uint8_t* row = decoding.row(reader.output_scanline);
        jpeg_read_scanlines(&reader, &row, 1);
    }
}

/// JPEG files store each ink inverted.
Tensor inkToRgb(const Tensor& inks) {
    const Tensor rgb(DType::UInt8, {inks.dim(0), inks.dim(1), 3});
    for (int64_t i = 0; i < rgb.size(); ++i) {
        const uint8_t* ink = inks.data<uint8_t>() + i / 3 * 4;
        rgb.data<uint8_t>()[i] = static_cast<uint8_t>((ink[i % 3] * ink[3] + 127) / 255);
    }
    return rgb;
}

struct Png {
    png_structp reader;
    png_infop info;

    explicit Png(Decoding& decoding)
        : reader(png_create_read_struct(
              PNG_LIBPNG_VER_STRING, &decoding,
              [](png_structp png, const char* message) {
                  static_cast<Decoding*>(png_get_error_ptr(png))->problem = message;
                  png_longjmp(png, 1);
              },
              [](png_structp, const char*) {})),
          info(png_create_info_struct(reader)) {
        if (info == nullptr) throw std::bad_alloc();
    }
    ~Png() { png_destroy_read_struct(&reader, &info, nullptr); }
    Png(const Png&) = delete;
    Png& operator=(const Png&) = delete;
};

void readPng(const Png& png, Decoding& decoding) {
    if (setjmp(png_jmpbuf(png.reader)) != 0)
        invalid("the PNG is damaged: ", decoding.problem);  // NOLINT(modernize-avoid-setjmp-longjmp)
    png_set_read_fn(png.reader, &decoding.bytes, [](png_structp reader, png_bytep out, size_t size) {
        std::string_view& rest = *static_cast<std::string_view*>(png_get_io_ptr(reader));
        if (size > rest.size()) png_error(reader, "it is truncated");
        std::memcpy(out, rest.data(), size);
        rest.remove_prefix(size);
    });
    png_read_info(png.reader, png.info);
    for (const auto transform : {png_set_expand, png_set_strip_alpha, png_set_gray_to_rgb}) transform(png.reader);
    if (std::endian::native == std::endian::little) png_set_swap(png.reader);
    const int passes = png_set_interlace_handling(png.reader);
    png_read_update_info(png.reader, png.info);
    decoding.allocate(png_get_image_height(png.reader, png.info), png_get_image_width(png.reader, png.info), 3,
                      png_get_bit_depth(png.reader, png.info) == 16 ? DType::UInt16 : DType::UInt8);
    for (int pass = 0; pass < passes; ++pass)
        for (int64_t y = 0; y < decoding.pixels.dim(0); ++y) png_read_row(png.reader, decoding.row(y), nullptr);
    png_read_end(png.reader, png.info);
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png.reader, png.info, &size, &exif) != 0) decoding.exif.assign(exif, exif + size);
}

/// From 1 to 8. EXIF is a TIFF header, and a directory of entries of 12 bytes.
uint64_t orientationIn(std::string_view exif) {
    constexpr uint64_t kOrientation = 0x112;
    const auto numberAt = [&](uint64_t at, int size) {
        uint64_t number = 0;
        for (int i = 0; i < size && at + size <= exif.size(); ++i)
            number = number << 8 | static_cast<uint8_t>(exif[at + (exif.starts_with("II") ? size - 1 - i : i)]);
        return number;
    };
    const uint64_t directory = numberAt(4, 4);
    for (uint64_t i = 0; i < numberAt(directory, 2); ++i)
        if (const uint64_t entry = directory + 2 + 12 * i; numberAt(entry, 2) == kOrientation)
            return numberAt(entry + 8, numberAt(entry + 2, 2) == 4 ? 4 : 2);
    return 1;
}

Tensor upright(const Tensor& pixels, uint64_t orientation) {
    if (orientation < 2 || orientation > 8) return pixels;
    Shape shape = pixels.shape();
    Shape strides = pixels.strides();
    int64_t offset = 0;
    const std::array<bool, 2> isReversed{orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7,
                                         orientation == 2 || orientation == 3 || orientation >= 7};
    for (const size_t axis : {0, 1}) {
        if (!isReversed[axis]) continue;
        offset += (shape[axis] - 1) * strides[axis];
        strides[axis] = -strides[axis];
    }
    if (orientation >= 5) {
        std::swap(shape[0], shape[1]);
        std::swap(strides[0], strides[1]);
    }
    return gatherStrided(pixels, shape, strides, offset);
}

}  // namespace

bool hasSixteenBits(const Path& picture) {
    std::array<char, 25> start{};  // a PNG's signature, and its header up to the depth
    if (fileSize(picture) < start.size()) return false;
    readRange(picture, 0, start.size(), start.data());
    return std::string_view(start.data(), 4) == "\x89PNG" && start.back() == 16;
}

Tensor decodePicture(std::string_view bytes) {
    Decoding decoding{bytes};
    if (bytes.starts_with("\xFF\xD8")) {
        Jpeg jpeg;
        readJpeg(jpeg, decoding);
    } else {
        require(bytes.starts_with("\x89PNG"),
                bytes.empty() ? "the file is empty" : "this is not a JPEG or PNG picture");
        readPng(Png(decoding), decoding);
    }
    return upright(decoding.pixels.dim(2) == 4 ? inkToRgb(decoding.pixels) : decoding.pixels,
                   orientationIn(decoding.exif));
}

}  // namespace ql
