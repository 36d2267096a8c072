#include "core/samples/samples.h"

#include "core/model/onnx_file.h"
#include "core/samples/fit.h"
#include "core/samples/labels.h"
#include "core/samples/npz.h"
#include "core/samples/picture_folder.h"
#include "core/samples/random.h"
#include "core/samples/read_ahead.h"
#include "core/samples/text_samples.h"
#include "core/samples/token_feed.h"
#include "core/support/names.h"

namespace ql {
namespace {

/// How one input's array divides into feeds.
struct Stack {
    Array array;             // without a reader for an input that is supplied
    int64_t rows = 0;        // for each feed; 0 if every feed gets the whole array
    bool dropsAxis = false;  // each row is a feed's whole value
    int64_t feeds = 1;

    Tensor read(int64_t index) const {
        if (!array.rows) return {};
        if (rows == 0) return array.whole();
        const Tensor part = array.rows(index * rows, std::min(rows, array.shape[0] - index * rows));
        return dropsAxis ? part.reshaped({array.shape.begin() + 1, array.shape.end()}) : part;
    }
};

Stack stackOf(const Value& input, const Array& array, int64_t batch, const Progress& progress) {
    if (array.shape.empty()) return {array};
    const int64_t length = array.shape[0];
    if (input.type.dims && std::ssize(array.shape) == input.type.rank() + 1) return {array, 1, true, length};
    if (input.type.dims && std::ssize(array.shape) != input.type.rank())
        invalid("input '", input.name, "' takes ", input.type.describe(), ", but the array has shape ", array.shape,
                "; stack the samples on the first axis");
    const int64_t fixed = input.type.dims ? input.type.sizes()[0] : -1;
    if (fixed <= 0) return {array, batch, false, ceilDiv(length, batch)};
    require(length >= fixed, "input '", input.name, "' takes ", input.type.describe(), ", but the array has shape ",
            array.shape);
    return {array, fixed, false, batchesOf(length, fixed, true, progress)};
}

Samples stackedSamples(const Model& model, const Path& path, int64_t batch, const Progress& progress) {
    const std::vector<TensorId> inputs = model.inputs();
    std::vector<Stack> stacks;
    std::optional<int64_t> count;
    for (const std::optional<Array>& found : arraysForInputs(model, openArrays(path))) {
        const Array array = found.value_or(Array());
        const Stack& stack = stacks.emplace_back(stackOf(model[inputs[stacks.size()]], array, batch, progress));
        if (stack.rows == 0) continue;
        require(count.value_or(stack.feeds) == stack.feeds, "array '", array.name, "' holds ",
                countText(stack.feeds, "feed"), ", but the one before it holds ", count.value_or(0),
                "; if the file is a single feed, put it in a folder and give that");
        count = stack.feeds;
    }
    const auto read = [stacks](size_t index) {
        Feed feed;
        for (const Stack& stack : stacks) feed.push_back(stack.read(static_cast<int64_t>(index)));
        return feed;
    };
    const auto rowsLeft = [](const Stack& stack) {
        return stack.rows > 0 ? std::max<int64_t>(stack.array.shape[0] - stack.feeds * stack.rows, 0) : 0;
    };
    return {.count = static_cast<size_t>(count.value_or(1)),
            .read = read,
            .describe = [path](size_t index) { return text(path.string(), "[", index, "]"); },
            .files = {path.string()},
            .spareRows = static_cast<size_t>(stacks.empty() ? 0 : rowsLeft(stacks[0]))};
}

Feed readFeedFile(const Model& model, const Path& path) {
    Feed feed;
    if (std::filesystem::is_directory(path)) {
        while (feed.size() < model.inputs().size())
            feed.push_back(loadTensor(path / text("input_", feed.size(), ".pb")));
    } else {
        for (const std::optional<Array>& array : arraysForInputs(model, openArrays(path)))
            feed.push_back(array ? array->whole() : Tensor());
    }
    return feed;
}

Samples folderSamples(const ModelPtr& model, const Path& folder) {
    const std::vector<std::string> paths = feedFilesIn(folder);
    require(!paths.empty(),
            "the folder holds no .npz or .npy file, no test_data_set_N folder, and no JPEG or PNG picture");
    return {paths.size(), [model, paths](size_t index) { return readFeedFile(*model, paths[index]); },
            [paths](size_t index) { return paths[index]; }, false, paths};
}

Samples findSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress) {
    const std::string& source = options.source;
    if (namesNoise(source)) {
        const size_t count = source == "random" ? 8 : numberIn<size_t>(source.substr(source.find(':') + 1)).value_or(0);
        require(count > 0, "write random:N with a positive number of feeds");
        return randomSamples(model, count, options.dims);
    }
    if (extensionOf(source) == ".txt") return textSamples(model, options, progress);
    if (const auto pictures = picturesAt(source, progress); !pictures.empty())
        return pictureSamples(*model, pictures, options, progress);
    if (std::error_code ignored; std::filesystem::is_directory(source, ignored)) return folderSamples(model, source);
    fileSize(source);  // a missing file is the likelier fault, and is named first
    require(holdsArrays(source),
            "samples must be a .npz, .npy, .h5 or .txt file, a folder of .npz files or of pictures, or `random`");
    return stackedSamples(*model, source, options.batch, progress);
}

size_t rowsOf(const Feed& feed) {
    return feed.empty() || feed[0].rank() == 0 ? 1 : std::max<int64_t>(feed[0].dim(0), 1);
}

/// Subfolders may be classes, or only a way to keep pictures. Empty unless they could be the model's classes.
Labels impliedLabels(const Model& model, const Samples& samples, const SampleOptions& options,
                     const Progress& progress) {
    Labels labels = labelsOfFolders(options.source, samples.files);
    std::vector<int64_t> classes;
    for (const TensorId id : model.outputs())
        classes.push_back(model[id].type.rank() >= 2 ? model[id].type.sizes()[1] : model[id].type.dims ? 0 : -1);
    if (labels.names == 0 || classes.empty() ||
        std::ranges::count(classes, labels.names) + std::ranges::count(classes, -1) > 0)
        return labels;
    progress.warn(text(options.source, ": its subfolders are not taken as labels, since the model has no output of ",
                       labels.names, " classes; name each after its class's number, or give a file of labels"));
    return {};
}

/// Labels come one for each feed, or one for each row of the first input.
void addLabels(const Model& model, Samples& samples, const SampleOptions& options, size_t rows,
               const Progress& progress) {
    const bool isByFile = samples.arePictures || (samples.files.size() == samples.count && samples.count > 1);
    require(options.labelColumn.empty() || !options.labels.empty(), "--label-column needs --labels");
    Labels labels;
    if (!options.labels.empty()) {
        labels = readLabels(options.labels, options.labelColumn, isByFile ? samples.files : std::vector<std::string>(),
                            progress);
        samples.files.push_back(options.labels);
    } else if (samples.arePictures) {
        labels = impliedLabels(model, samples, options, progress);
    }
    const size_t given = labels.classes.size();
    if (given == 0 && options.labels.empty()) return;
    const size_t used =
        rows == 1 ? samples.count : (samples.count - 1) * rows + rowsOf(samples.read(samples.count - 1));
    require(given == used || given == used + samples.spareRows || given == samples.count, "there are ",
            countText(given, "label"), " for ", countText(samples.count, "feed"),
            rows > 1 ? text(" of ", used + samples.spareRows, " samples in all") : "");
    const bool isByRow = given == used || given == used + samples.spareRows;
    samples.labelsOf = [labels, rows = isByRow ? rows : 1, count = samples.count,
                        end = isByRow ? used : given](size_t index) {
        const auto part =
            std::span(labels.classes).first(index + 1 == count ? end : (index + 1) * rows).subspan(index * rows);
        return Labels{{part.begin(), part.end()}, labels.names};
    };
}

}  // namespace

std::vector<std::string> feedFilesIn(const Path& folder) {
    std::vector<std::string> paths;
    std::error_code cause;
    for (const auto& entry : std::filesystem::directory_iterator(folder, cause)) {
        const std::string name = entry.path().filename().string();
        const bool isFeed = entry.is_directory(cause) ? name.starts_with("test_data_set_")
                                                      : extensionOf(name) == ".npz" || extensionOf(name) == ".npy";
        if (isFeed && !isHiddenName(name)) paths.push_back(entry.path().string());
    }
    if (cause) fail(ErrorKind::Io, "cannot read: ", cause.message());
    std::ranges::sort(paths, naturalLess);
    return paths;
}

int64_t batchesOf(int64_t samples, int64_t batch, bool isFixed, const Progress& progress) {
    if (!isFixed) return ceilDiv(samples, batch);
    if (samples % batch != 0)
        progress.warn(text("the last ", countText(samples % batch, "sample"), " cannot fill a batch of ", batch,
                           " and will not be used"));
    return samples / batch;
}

Samples samplesFor(const ModelPtr& other, const Model& model, Samples samples) {
    const std::vector<TensorId> given = model.inputs();
    const std::vector<TensorId> wanted = other->inputs();
    std::vector<size_t> places;
    for (const TensorId input : wanted) {
        const auto found = std::ranges::find(given, (*other)[input].name, [&](TensorId id) { return model[id].name; });
        require(found != given.end() || given.size() == wanted.size(), other->path, ": its input '",
                (*other)[input].name, "' is not one of ", model.path, "'s");
        places.push_back(found != given.end() ? found - given.begin() : places.size());
    }
    samples.read = [other, wanted, places, read = samples.read](size_t index) {
        const Feed feed = read(index);
        Feed fitted;
        for (const size_t place : places)
            fitted.push_back(
                concerning(other->path, [&] { return fitInput((*other)[wanted[fitted.size()]], feed[place]); }));
        return fitted;
    };
    return samples;
}

Samples openSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress) {
    require(options.batch > 0 && options.batch <= kMaxElements, "the batch size must be positive");
    Samples samples = concerning(options.source, [&] { return findSamples(model, options, progress); });
    require(samples.count > 0, options.source, ": there are no samples in it");
    samples.read = [model, roles = Roles(*model), inputs = model->inputs(), read = samples.read,
                    describe = samples.describe](size_t index) {
        return concerning(describe(index), [&] {
            Feed feed = completeFeed(*model, roles, read(index));
            for (size_t i = 0; i < feed.size(); ++i) feed[i] = fitInput((*model)[inputs[i]], feed[i]);
            return feed;
        });
    };
    if (options.preprocessing && !samples.arePictures)
        progress.warn(options.source +
                      ": preprocessing applies only to pictures, and these samples are used as they are");
    if (options.text.window > 0 && extensionOf(options.source) != ".txt")
        progress.warn(options.source + ": a window applies only to text, and these samples are used as they are");
    const Feed first = samples.read(0);
    concerning(options.labels.empty() ? options.source : options.labels,
               [&] { addLabels(*model, samples, options, rowsOf(first), progress); });
    if (options.limit > 0) samples.count = std::min<size_t>(samples.count, options.limit);
    // HDF5 belongs to one thread, and a thread costs more than a small array does.
    constexpr size_t kWorthAThread = 1 << 16;
    const bool isLarge =
        std::ranges::any_of(first, [](const Tensor& input) { return input.byteSize() >= kWorthAThread; });
    if (samples.arePictures || (isLarge && !isHdf5(options.source)))
        samples.read = readingAhead(samples.read, samples.count);
    return samples;
}

Samples Samples::first(size_t feeds) const {
    Samples some = *this;
    some.count = std::min(count, feeds);
    return some;
}

Samples Samples::withoutHoldout() const {
    std::vector<size_t> kept;
    for (size_t index = 0; index < count; ++index)
        if (!isHeldOut(index)) kept.push_back(index);
    Samples some = *this;
    some.count = kept.size();
    some.read = [kept, all = read](size_t index) { return all(kept[index]); };
    some.describe = [kept, all = describe](size_t index) { return all(kept[index]); };
    some.labelsOf = nullptr;
    return some;
}

void Samples::refuseOverwritingWith(const Path& output) const {
    for (size_t i = 0; i < files.size() && std::filesystem::exists(output); ++i) {
        refuseOverwriting(output, files[i]);
        refuseOverwriting(output, std::filesystem::absolute(files[i]).parent_path());
    }
}

Key feedKey(const Feed& feed) {
    Key key;
    for (const Tensor& input : feed) key = key.with(input);
    return key;
}

}  // namespace ql
