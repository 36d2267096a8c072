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

/// The settings and the error state for a series of calls to GraphicsMagick.
struct MagickContext {
    explicit MagickContext(std::string_view format) {
        static std::once_flag once;
        std::call_once(once, [] {
            const int threads = threadCount();  // saved, because initializing GraphicsMagick changes it
            InitializeMagickEx(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, nullptr);
            setThreadCount(threads);
        });
        GetExceptionInfo(&problem);
        settings.reset(CloneImageInfo(nullptr));
        format.copy(settings->magick, format.size());
        settings->subrange = 1;  // read only the first page or frame
    }
    ~MagickContext() { DestroyExceptionInfo(&problem); }
    MagickContext(const MagickContext&) = delete;
    MagickContext& operator=(const MagickContext&) = delete;

    /// Takes ownership of an image that GraphicsMagick returned. Throws if the call failed.
    Owned<Image> take(Image* image) const {
        Owned<Image> owned(image, DestroyImageList);
        const std::string reason = problem.reason != nullptr ? problem.reason : "it cannot be decoded";
        // GraphicsMagick reports a truncated file only as a warning.
        const bool isCutShort = lowerCase(reason).find("premature end") != std::string::npos;
        require(owned && problem.severity < ErrorException && !isCutShort, "the {} is damaged: {}", settings->magick,
                reason);
        return owned;
    }

    Owned<ImageInfo> settings{nullptr, DestroyImageInfo};
    ExceptionInfo problem{};
};

/// Returns GraphicsMagick's name for the file's format, by its magic bytes, or an empty string for an unsupported
/// format. The list is short on purpose: GraphicsMagick knows many more formats, and runs other programs for some.
std::string_view formatOf(std::string_view bytes) {
    using namespace std::string_view_literals;
    const auto hasAt = [&](size_t offset, std::string_view mark) {
        return bytes.size() > offset && bytes.substr(offset).starts_with(mark);
    };
    if (hasAt(0, "\xFF\xD8\xFF")) return "JPEG";
    if (hasAt(0, "\x89PNG")) return "PNG";
    if (hasAt(0, "RIFF") && hasAt(8, "WEBP")) return "WEBP";
    if (hasAt(0, "BM") && hasAt(15, "\0\0\0"sv)) return "BMP";  // the high bytes of the header size are 0
    for (const std::string_view start : {"II*\0"sv, "II+\0"sv, "MM\0*"sv, "MM\0+"sv})
        if (hasAt(0, start)) return "TIFF";
    return "";
}

Tensor bytesOf(const Image& image, bool withAlpha, MagickContext& context) {
    const auto exported = [&](std::string_view channels) {
        const Tensor pixels(DType::UInt8, {static_cast<int64_t>(image.rows), static_cast<int64_t>(image.columns),
                                           std::ssize(channels)});
        const auto status = DispatchImage(&image, 0, 0, image.columns, image.rows, std::string(channels).c_str(),
                                          CharPixel, pixels.data(), &context.problem);
        require(status == MagickPass, "the picture's pixels cannot be read");
        return pixels;
    };
    const bool isCmyk = image.colorspace == CMYKColorspace;
    const bool isRgb = IsRGBCompatibleColorspace(image.colorspace);
    if (!isCmyk && !isRgb)
        unsupported("the picture's colours are in {}; save it as RGB", ColorspaceTypeToString(image.colorspace));
    Tensor pixels = exported(isCmyk ? "CMYK" : withAlpha && image.matte != 0 ? "RGBA" : "RGB");
    for (int64_t i = 0; isCmyk && i < pixels.size(); i += 4) {
        uint8_t* ink = pixels.data<uint8_t>() + i;
        for (int c = 0; c < 3; ++c) ink[c] = static_cast<uint8_t>(((255 - ink[c]) * (255 - ink[3]) + 127) / 255);
    }
    if (withAlpha && (isCmyk || image.matte == 0)) return take(pixels, 2, {0, 1, 2, -1}, Tensor::scalar<uint8_t>(255));
    return isCmyk ? narrow(pixels, 2, 0, 3) : pixels;
}

/// Returns the picture's EXIF orientation, whose defined values are 1 to 8.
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
    MagickContext context(formatOf(bytes));
    const Owned<Image> header =
        context.take(PingBlob(context.settings.get(), bytes.data(), bytes.size(), &context.problem));
    if (header->rows * header->columns > kMostPixels)
        unsupported("the picture has {}×{} pixels; the limit is {}", header->columns, header->rows, kMostPixels);
    if (header->depth > 8 && formatOf(bytes) == "TIFF")
        return upright(decodeDeepTiff(bytes, withAlpha), orientationOf(*header));
    if (header->depth > 8 && !isDeepPng(bytes))
        unsupported("the picture has {} bits for each channel; save it as a 16-bit PNG or TIFF", header->depth);
    const Owned<Image> image =
        context.take(BlobToImage(context.settings.get(), bytes.data(), bytes.size(), &context.problem));
    return upright(isDeepPng(bytes) ? decodeDeepPng(bytes, withAlpha) : bytesOf(*image, withAlpha, context),
                   orientationOf(*image));
}

std::string pictureAddress(const Tensor& rgb) {
    MagickContext context("PNG");
    const Owned<Image> image =
        context.take(ConstituteImage(rgb.dim(1), rgb.dim(0), "RGB", CharPixel, rgb.plain().data(), &context.problem));
    std::string_view("PNG").copy(image->magick, 3);
    image->magick[3] = '\0';
    size_t size = 0;
    const Owned<void> file(ImageToBlob(context.settings.get(), image.get(), &size, &context.problem), MagickFree);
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
