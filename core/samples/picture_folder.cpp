#include "core/samples/picture_folder.h"

#include "core/samples/picture.h"
#include "core/samples/picture_input.h"
#include "core/support/names.h"
#include "kernels/movement.h"

namespace ql {

namespace {

std::vector<std::string> picturesIn(const Path& folder, const Progress& progress) {
    namespace fs = std::filesystem;
    constexpr int kDeepest = 8;  // a link may lead back up
    const std::set<std::string> others{".avif", ".bmp", ".gif", ".heic", ".tif", ".tiff", ".webp"};
    std::vector<std::string> files;
    int64_t skipped = 0;
    std::error_code cause;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, cause), end;
         !cause && entry != end; entry.increment(cause)) {
        progress.stopIfCancelled();
        const std::string name = entry->path().filename().string();
        const std::string extension = extensionOf(name);
        const bool isHidden = isHiddenName(name);
        if (isHidden || entry.depth() >= kDeepest) entry.disable_recursion_pending();
        if (std::error_code unknown; isHidden || entry->is_directory(unknown)) continue;
        if (holdsPicture(name)) files.push_back(entry->path().string());
        skipped += others.contains(extension) ? 1 : 0;
    }
    if (cause) fail(ErrorKind::Io, "cannot read: ", cause.message());
    if (skipped > 0)
        progress.warn(text(folder.string(), ": ", countText(skipped, "picture"),
                           " of other formats than JPEG and PNG will not be used"));
    std::ranges::sort(files, naturalLess);
    return files;
}

void warnOfDepth(const std::vector<std::string>& files, DType input, const Progress& progress) {
    const int64_t deep = std::ranges::count_if(files, [&](const std::string& file) {
        progress.stopIfCancelled();
        return extensionOf(file) == ".png" && concerning(file, [&] { return hasSixteenBits(file); });
    });
    if (deep == 0) return;
    progress.warn(text(countText(deep, "16-bit picture"),
                       isFloat(input)
                           ? ": every level is kept, and 65535 counts as a byte's 255; for the stored numbers "
                             "themselves, choose a scale of 257"
                           : ": the input takes integers, so 0 to 65535 is rounded to 0 to 255"));
}

}  // namespace

bool holdsPicture(const Path& path) {
    return extensionOf(path) == ".jpg" || extensionOf(path) == ".jpeg" || extensionOf(path) == ".png";
}

std::vector<std::string> picturesAt(const Path& source, const Progress& progress) {
    if (std::error_code missing; !std::filesystem::is_directory(source, missing))
        return holdsPicture(source) ? std::vector{source.string()} : std::vector<std::string>();
    // One array among pictures is likelier their labels than a feed.
    const size_t feeds = feedFilesIn(source).size();
    std::vector<std::string> pictures = feeds <= 1 ? picturesIn(source, progress) : std::vector<std::string>();
    return pictures.size() > feeds ? pictures : std::vector<std::string>();
}

Samples pictureSamples(const Model& model, const std::vector<std::string>& files, const SampleOptions& options,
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
    const int64_t fixed = !input.hasBatchAxis() ? 1 : type.dims ? type.sizes()[0] : -1;
    const int64_t batch = fixed > 0 ? fixed : options.batch;
    const auto read = [input, files, batch](size_t index) {
        std::vector<Tensor> pictures;
        for (size_t i = index * batch; i < std::min<size_t>((index + 1) * batch, files.size()); ++i) {
            const auto decode = [&] { return input.normalize(input.fit(decodePicture(readFile(files[i])))); };
            pictures.push_back(pictures.empty() ? decode() : concerning(files[i], decode));
            require(pictures.back().shape() == pictures.front().shape(),
                    "the pictures of one batch differ in size; give a width and a height");
        }
        return Feed{input.hasBatchAxis() ? stack(pictures, 0) : pictures.front()};
    };
    return {.count = static_cast<size_t>(batchesOf(std::ssize(files), batch, fixed > 0, progress)),
            .read = read,
            .describe = [files, batch](size_t index) { return files[index * batch]; },
            .files = files,
            .arePictures = true,
            .spareRows = fixed > 0 ? files.size() % batch : 0};
}

}  // namespace ql
