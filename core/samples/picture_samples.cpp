#include "core/samples/picture_samples.h"

#include <format>

#include "core/samples/deep_png.h"
#include "core/samples/picture.h"
#include "core/samples/picture_input.h"
#include "core/samples/preprocessor.h"
#include "kernels/movement.h"

namespace ql {
namespace {

void warnOfDepth(const FileList& files, DType input, const Progress& progress) {
    int64_t deep = 0;
    for (size_t i = 0; i < files.size(); ++i) {
        progress.stopIfCancelled();
        deep +=
            extensionOf(files[i]) == ".png" && concerning(files[i], [&] { return hasSixteenBits(files[i]); }) ? 1 : 0;
    }
    if (deep == 0) return;
    progress.warn(std::format("{}{}", countText(deep, "16-bit picture"),
                              isFloat(input)
                                  ? ": every level is kept, and 65535 counts as a byte's 255; for the stored numbers "
                                    "themselves, choose a scale of 257"
                                  : ": the input takes integers, so 0 to 65535 is rounded to 0 to 255"));
}

void warnOfPreprocessor(const Model& model, const SampleOptions& options, const Progress& progress) {
    const Path file = preprocessorFileOf(model.path);
    if (file.empty() || options.followsPreprocessor) return;
    try {
        if (options.preprocessing && readPreprocessor(file).pictures == options.preprocessing) return;
        progress.warn(
            std::format("{} is not followed, since that would change what the model gets; give --preprocessor with "
                        "this file to follow it",
                        file.string()));
    } catch (const Error& error) {
        progress.warn(std::format("{}; it is not followed", error.what()));
    }
}

}  // namespace

bool takesPictures(const Model& model) {
    const std::vector<TensorId> inputs = model.inputs();
    const Shape sizes = inputs.size() == 1 ? model[inputs[0]].type.sizes() : Shape();
    return sizes.size() == 4 || (sizes.size() == 3 && std::ranges::count(sizes, 3) > 0);
}

RawSamples pictureSamples(const Model& model, const FileList& files, const SampleOptions& options,
                          const Progress& progress) {
    const PictureInput input(model, options.preprocessing.value_or(Preprocessing()));
    const ValueType& type = model[model.inputs().front()].type;
    if (!options.preprocessing && isFloat(type.element))
        progress.warn(
            "no preprocessing was given, so the pictures are stretched to fit and scaled to 0-1; choose the one "
            "that the model was trained with");
    const Preprocessing& steps = input.steps();
    if (steps.width == 0 && steps.fit != Preprocessing::Fit::Stretch)
        progress.warn(
            "the model leaves the size open, so the pictures are neither cropped nor padded; give a width and a "
            "height");
    if (steps.channels == Preprocessing::Channels::Bgr && steps.mean == presetNamed("imagenet").mean)
        progress.warn(
            "ImageNet's mean and std are in RGB order, but the channels are BGR; reverse them if the model expects "
            "that");
    warnOfDepth(files, type.element, progress);
    warnOfPreprocessor(model, options, progress);
    const auto feedOf = [input, files](std::span<const size_t> samples) {
        std::vector<Tensor> pictures;
        for (const size_t sample : samples) {
            const auto decode = [&] { return input.normalize(input.fit(readFile(files[sample]))); };
            pictures.push_back(pictures.empty() ? decode() : concerning(files[sample], decode));
            require(pictures.back().shape() == pictures.front().shape(),
                    "the pictures of one batch differ in size; give a width and a height");
        }
        return Feed{input.hasBatchAxis() ? stack(pictures, 0) : pictures.front()};
    };
    return {.count = files.size(),
            .fixedBatch = !input.hasBatchAxis() ? 1
                          : type.dims           ? std::max<int64_t>(type.sizes()[0], 0)
                                                : 0,
            .feedOf = feedOf,
            .describe = [files](size_t sample) { return files[sample]; },
            .show =
                [input, files](size_t sample) {
                    return Exhibit{.picture = thumbnailOf(input.inTrueColours(input.fit(readFile(files[sample]))))};
                },
            .files = files};
}

}  // namespace ql
