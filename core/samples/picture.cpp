#include "core/samples/picture.h"

#include <magick/api.h>

#include <mutex>

#include "core/samples/deep_png.h"
#include "core/samples/deep_tiff.h"
#include "core/support/names.h"
#include "kernels/movement.h"
#include "kernels/parallel.h"

namespace ql {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// The settings and the outcome of some calls to GraphicsMagick.
struct Calls {
    explicit Calls(std::string_view format) {
        static std::once_flag once;
        std::call_once(once, [] {
            const int threads = threadCount();  // which it sets
            InitializeMagickEx(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, nullptr);
            setThreadCount(threads);
        });
        GetExceptionInfo(&problem);
        settings.reset(CloneImageInfo(nullptr));
        format.copy(settings->magick, format.size());
        settings->subrange = 1;  // the first page or frame
    }
    ~Calls() { DestroyExceptionInfo(&problem); }
    Calls(const Calls&) = delete;
    Calls& operator=(const Calls&) = delete;

    Owned<Image> take(Image* image) const {
        Owned<Image> owned(image, DestroyImageList);
        const std::string reason = problem.reason != nullptr ? problem.reason : "it cannot be decoded";
        const bool isCutShort = lowerCase(reason).find("premature end") != std::string::npos;  // only a warning to it
        require(owned && problem.severity < ErrorException && !isCutShort, "the {} is damaged: {}", settings->magick,
                reason);
        return owned;
    }

    Owned<ImageInfo> settings{nullptr, DestroyImageInfo};
    ExceptionInfo problem{};
};

/// Empty for any other format. The library knows many more, and runs other programs for some.
std::string_view formatOf(std::string_view bytes) {
    using namespace std::string_view_literals;
    const auto hasAt = [&](size_t offset, std::string_view mark) {
        return bytes.size() > offset && bytes.substr(offset).starts_with(mark);
    };
    if (hasAt(0, "\xFF\xD8\xFF")) return "JPEG";
    if (hasAt(0, "\x89PNG")) return "PNG";
    if (hasAt(0, "RIFF") && hasAt(8, "WEBP")) return "WEBP";
    if (hasAt(0, "BM") && hasAt(15, "\0\0\0"sv)) return "BMP";  // the upper bytes of its header's size
    for (const std::string_view start : {"II*\0"sv, "II+\0"sv, "MM\0*"sv, "MM\0+"sv})
        if (hasAt(0, start)) return "TIFF";
    return "";
}

Tensor bytesOf(const Image& image, bool withAlpha, Calls& calls) {
    const auto exported = [&](std::string_view channels) {
        const Tensor pixels(DType::UInt8, {static_cast<int64_t>(image.rows), static_cast<int64_t>(image.columns),
                                           std::ssize(channels)});
        const auto status = DispatchImage(&image, 0, 0, image.columns, image.rows, std::string(channels).c_str(),
                                          CharPixel, pixels.data(), &calls.problem);
        require(status == MagickPass, "the picture's pixels cannot be read");
        return pixels;
    };
    const bool isInk = image.colorspace == CMYKColorspace;
    const bool isRgb = IsRGBCompatibleColorspace(image.colorspace);
    if (!isInk && !isRgb)
        unsupported("the picture's colours are in {}; save it as RGB", ColorspaceTypeToString(image.colorspace));
    Tensor pixels = exported(isInk ? "CMYK" : withAlpha && image.matte != 0 ? "RGBA" : "RGB");
    for (int64_t i = 0; isInk && i < pixels.size(); i += 4) {
        uint8_t* ink = pixels.data<uint8_t>() + i;
        for (int c = 0; c < 3; ++c) ink[c] = static_cast<uint8_t>(((255 - ink[c]) * (255 - ink[3]) + 127) / 255);
    }
    if (withAlpha && (isInk || image.matte == 0)) return take(pixels, 2, {0, 1, 2, -1}, Tensor::scalar<uint8_t>(255));
    return isInk ? narrow(pixels, 2, 0, 3) : pixels;
}

/// From 1 to 8, as EXIF numbers them.
uint64_t orientationOf(const Image& image) {
    const ImageAttribute* tag = GetImageAttribute(&image, "EXIF:Orientation");
    return numberIn<uint64_t>(tag != nullptr && tag->value != nullptr ? tag->value : "").value_or(image.orientation);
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

bool startsAsPicture(std::string_view bytes) { return !formatOf(bytes).empty(); }

Tensor decodePicture(std::string_view bytes, bool withAlpha) {
    constexpr uint64_t kMostPixels = uint64_t{1} << 28;
    require(!bytes.empty(), "the file is empty");
    require(startsAsPicture(bytes), "this is not a JPEG, PNG, WebP, TIFF or BMP picture");
    Calls calls(formatOf(bytes));
    const Owned<Image> header = calls.take(PingBlob(calls.settings.get(), bytes.data(), bytes.size(), &calls.problem));
    if (header->rows * header->columns > kMostPixels)
        unsupported("the picture has {}×{} pixels; the limit is {}", header->columns, header->rows, kMostPixels);
    if (header->depth > 8 && formatOf(bytes) == "TIFF")
        return upright(decodeDeepTiff(bytes, withAlpha), orientationOf(*header));
    if (header->depth > 8 && !isDeepPng(bytes))
        unsupported("the picture has {} bits for each channel; save it as a 16-bit PNG or TIFF", header->depth);
    const Owned<Image> image =
        calls.take(BlobToImage(calls.settings.get(), bytes.data(), bytes.size(), &calls.problem));
    return upright(isDeepPng(bytes) ? decodeDeepPng(bytes, withAlpha) : bytesOf(*image, withAlpha, calls),
                   orientationOf(*image));
}

std::string pictureAddress(const Tensor& rgb) {
    Calls calls("PNG");
    const Owned<Image> image =
        calls.take(ConstituteImage(rgb.dim(1), rgb.dim(0), "RGB", CharPixel, rgb.plain().data(), &calls.problem));
    std::string_view("PNG").copy(image->magick, 3);
    image->magick[3] = '\0';
    size_t size = 0;
    const Owned<void> file(ImageToBlob(calls.settings.get(), image.get(), &size, &calls.problem), MagickFree);
    require(file != nullptr, "the picture cannot be encoded");
    const Owned<void> digits(Base64Encode(static_cast<const unsigned char*>(file.get()), size, &size), MagickFree);
    if (!digits) throw std::bad_alloc();
    return formatted("data:image/png;base64,{}", static_cast<const char*>(digits.get()));
}

Tensor thumbnailOf(const Tensor& picture, int64_t side) {
    const Tensor plain = picture.plain();
    const int64_t step = ceilDiv(std::max({plain.dim(0), plain.dim(1), side}), side);
    return gatherStrided(plain, {ceilDiv(plain.dim(0), step), ceilDiv(plain.dim(1), step), plain.dim(2)},
                         {step * plain.dim(1) * plain.dim(2), step * plain.dim(2), 1});
}

}  // namespace ql
