#include "core/samples/picture_samples.h"

#include "core/samples/box_labels.h"
#include "core/samples/picture.h"
#include "core/samples/picture_input.h"
#include "core/samples/preset_trial.h"
#include "core/task/preprocessor.h"
#include "core/task/side_files.h"
#include "kernels/movement.h"

namespace ql {
namespace {

/// Reconciles the user's settings with the model's preprocessor file. The user's settings win, with a warning if the
/// scaling differs. The file only supplies a size that neither the user nor the model's input gives.
Preprocessing reconcileWithSideFile(const Model& model, Preprocessing given, const Progress& progress) {
    Path path;
    std::optional<Preprocessing> own;
    try {
        path = preprocessorFileOf(model.path, Medium::Pictures);
        if (!path.empty()) own = readPreprocessor(path).preprocessing;
    } catch (const Error&) {
        return given;  // explicit settings are how a user gets past a file that cannot be followed
    }
    if (!own) return given;
    // The two sizes of a resize by the shorter side mean nothing to a crop or a letterbox, which then lack a size.
    const bool isByShorterSide = own->fit == Preprocessing::Fit::ShorterSide;
    const bool needsOwnSize = given.crops() || given.fit == Preprocessing::Fit::Letterbox;
    if (PictureInput(model, given).steps().width == 0 && !(isByShorterSide && needsOwnSize)) {
        std::tie(given.width, given.height) = std::tie(own->width, own->height);
        if (isByShorterSide && std::exchange(given.fit, own->fit) != own->fit)
            progress.warn(
                formatted("no size is given, so pictures are resized by their shorter side, as {} says; "
                          "--size stretches them",
                          path));
    }
    if (given.withScalingOf(*own) != given)
        progress.warn(formatted("the options or the recipe scale the pictures otherwise than {}, which says: {}", path,
                                own->describe()));
    return given;
}

/// Chooses the preprocessing: from the options, or else from the model's preprocessor file, or else by a trial of the
/// presets. `scalingIsOpen` stays set if none of them gives the scaling.
std::pair<Preprocessing, std::optional<Provenance>> choosePreprocessing(const Model& model, const FileList& files,
                                                                        const SampleOptions& options,
                                                                        const Progress& progress) {
    const std::optional<Preprocessing>& given = options.preparation.preprocessing;
    if (given && !given->scalingIsOpen) return {reconcileWithSideFile(model, *given, progress), std::nullopt};
    if (const Preparation own = followPreprocessorOf(model.path, Medium::Pictures, progress); own.preprocessing)
        return {given ? given->withScalingOf(*own.preprocessing) : *own.preprocessing, own.provenance};
    const Preprocessing open = given.value_or(Preprocessing{.scalingIsOpen = true});
    if (const Preprocessing bytes = presetNamed("bytes"); PictureInput(model, open).takesBytes())
        return {open.withScalingOf(bytes),
                Provenance::of(settingsOf(bytes), Origin::Inference, "the input takes bytes")};
    const std::optional<std::string_view> preset = inferPreset(model, files, open, progress);
    if (!preset) return {open, std::nullopt};
    const Preprocessing chosen = given ? given->withScalingOf(presetNamed(*preset)) : presetNamed(*preset);
    const std::string reason = formatted("the model's answers single out the preset {}", *preset);
    progress.warn(formatted("{}: {}", reason, chosen.describe()));
    return {chosen, Provenance::of(settingsOf(presetNamed(*preset)), Origin::Inference, reason)};
}

void checkSteps(const PictureInput& input, const SampleOptions& options, const Progress& progress) {
    const Preprocessing& steps = input.steps();
    require(!steps.scalingIsOpen || options.mayGuess,
            "neither a preprocessor_config.json nor the model's answers tell how its pictures are scaled. Give "
            "--preset with the preprocessing that it was trained with: unit (0 to 1), imagenet (ImageNet's mean and "
            "std), yolo (a letterbox, 0 to 1), signed (-1 to 1) or bytes (0 to 255); or give --mean and --std");
    if (steps.scalingIsOpen)
        progress.warn(
            "nothing tells how the model's pictures are scaled, so they go from 0 to 1 here; to calibrate or measure "
            "on them, choose the preset that it was trained with");
    require(steps.width > 0 || steps.fit == Preprocessing::Fit::Stretch,
            "the model leaves the pictures' size open, and a crop or a letterbox needs one; give --size");
    if (steps.channels == Preprocessing::Channels::Bgr && steps.mean == presetNamed("imagenet").mean)
        progress.warn(
            "ImageNet's mean and std are in RGB order, but the channels are BGR; reverse them if the model expects "
            "that");
}

/// Reads the objects of the label file, and returns the function that places a feed's in the model's input.
std::function<Annotations(std::span<const size_t>)> annotatorOf(const Model& model, const PictureInput& input,
                                                                const FileList& files, const SampleOptions& options,
                                                                const Progress& progress) {
    const auto all = std::make_shared<BoxLabels>(concerning(options.labels, [&] {
        return readBoxLabels(options.labels, options.source, files, classNamesOf(model), progress);
    }));
    // Placing needs the picture's size, so it is done when a picture is first asked for.
    return [=, isPlaced = std::make_shared<std::vector<bool>>(files.size())](std::span<const size_t> samples) {
        Annotations some{.categories = all->categories};
        for (const size_t sample : samples) {
            PictureObjects& objects = all->pictures[sample];
            if (!(*isPlaced)[sample] && !objects.boxes.empty()) {
                const auto [x, y] = input.placementOf(readFile(files[sample]));
                const double width = objects.width > 0 ? objects.width : static_cast<double>(x.pixels);
                const double height = objects.height > 0 ? objects.height : static_cast<double>(y.pixels);
                for (TrueBox& box : objects.boxes)
                    box = {x.place(box.left / width),
                           y.place(box.top / height),
                           x.place(box.right / width),
                           y.place(box.bottom / height),
                           box.label,
                           box.isCrowd};
            }
            (*isPlaced)[sample] = true;
            some.boxes.push_back(objects.boxes);
        }
        return some;
    };
}

}  // namespace

bool takesPictures(const Model& model) {
    const TensorId input = pictureInputOf(model);
    const Shape sizes = input.valid() ? model[input].type.sizes() : Shape();
    return sizes.size() == 4 || (sizes.size() == 3 && std::ranges::count(sizes, 3) > 0);
}

RawSamples pictureSamples(const Model& model, const FileList& files, const SampleOptions& options,
                          const Progress& progress) {
    const auto [steps, provenance] = choosePreprocessing(model, files, options, progress);
    const PictureInput input(model, steps);
    checkSteps(input, options, progress);
    if (const Tensor first = concerning(files[0], [&] { return input.fit(readFile(files[0])); });
        first.type() == DType::UInt16 && input.normalize(first).type() != DType::UInt16)
        progress.warn(input.takesBytes()
                          ? "16-bit pictures: the input takes bytes, so 0 to 65535 is rounded to 0 to 255"
                          : "16-bit pictures: every level is kept, and 65535 counts as a byte's 255; for the stored "
                            "numbers themselves, choose a scale of 257");
    const auto feedOf = [input, files](std::span<const size_t> samples) {
        std::vector<Tensor> pictures;
        for (const size_t sample : samples) {
            const auto decode = [&] { return input.normalize(input.fit(readFile(files[sample]))); };
            pictures.push_back(pictures.empty() ? decode() : concerning(files[sample], decode));
            require(pictures.back().shape() == pictures.front().shape(),
                    "the pictures of one batch differ in size; give a width and a height");
            require(pictures.back().type() == pictures.front().type(), "the pictures of one batch differ in depth");
        }
        return input.feedOf(input.hasBatchAxis() ? stack(pictures, 0) : pictures.front());
    };
    return {.count = files.size(),
            .fixedBatch = input.fixedBatch(),
            .feedOf = feedOf,
            .describe = [files](size_t sample) { return files[sample]; },
            .show =
                [input, files](size_t sample) {
                    return SampleView{.picture = thumbnailOf(input.toDisplayRgb(input.fit(readFile(files[sample]))))};
                },
            .files = files,
            .preprocessing = steps,
            .provenance = provenance,
            .annotate = !options.hasTextLabels && holdsBoxes(options.labels)
                            ? annotatorOf(model, input, files, options, progress)
                            : nullptr};
}

}  // namespace ql
