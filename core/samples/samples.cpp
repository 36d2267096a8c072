#include "core/samples/samples.h"

#include <charconv>

#include "core/model/onnx_file.h"
#include "core/samples/fit.h"
#include "core/samples/npz.h"
#include "core/samples/random.h"
#include "core/support/names.h"

namespace ql {
namespace {

/// How one input's array divides into feeds.
struct Stack {
    Array array;
    int64_t rows = 0;        // for each feed; 0 if every feed gets the whole array
    bool dropsAxis = false;  // each row is a feed's whole value
    int64_t feeds = 1;

    Tensor read(int64_t index) const {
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
    if (length % fixed != 0)
        progress.warn(text("the last ", countText(length % fixed, "sample"), " cannot fill a batch of ", fixed,
                           " and will not be used"));
    return {array, fixed, false, length / fixed};
}

Samples stackedSamples(const Model& model, const Path& path, int64_t batch, const Progress& progress) {
    const std::vector<TensorId> inputs = model.inputs();
    std::vector<Stack> stacks;
    std::optional<int64_t> count;
    for (const Array& array : arraysForInputs(model, openArrays(path))) {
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
    return {static_cast<size_t>(count.value_or(1)),
            read,
            [path](size_t index) { return text(path.string(), "[", index, "]"); },
            false,
            {path.string()}};
}

Feed readFeedFile(const Model& model, const Path& path) {
    Feed feed;
    if (std::filesystem::is_directory(path)) {
        while (feed.size() < model.inputs().size())
            feed.push_back(loadTensor(path / text("input_", feed.size(), ".pb")));
    } else {
        for (const Array& array : arraysForInputs(model, openArrays(path))) feed.push_back(array.whole());
    }
    return feed;
}

Samples folderSamples(const ModelPtr& model, const Path& folder) {
    std::vector<std::string> paths;
    std::error_code cause;
    for (const auto& entry : std::filesystem::directory_iterator(folder, cause)) {
        const std::string name = entry.path().filename().string();
        const bool isFeed = entry.is_directory(cause) ? name.starts_with("test_data_set_")
                                                      : extensionOf(name) == ".npz" || extensionOf(name) == ".npy";
        if (isFeed && !name.starts_with('.')) paths.push_back(entry.path().string());
    }
    require(!paths.empty(),
            cause ? cause.message() : "the folder holds no .npz or .npy file, and no test_data_set_N folder");
    std::ranges::sort(paths, naturalLess);
    return {paths.size(), [model, paths](size_t index) { return readFeedFile(*model, paths[index]); },
            [paths](size_t index) { return paths[index]; }, false, paths};
}

Samples findSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress) {
    const std::string& source = options.source;
    if (source == "random" || source.starts_with("random:")) {
        size_t count = 8;
        const char* end = source.data() + source.size();
        require(source == "random" ||
                    (std::from_chars(&source[7], end, count).ptr == end && source.size() > 7 && count > 0),
                "write random:N with a positive number of feeds");
        return randomSamples(model, count, options.dims);
    }
    std::error_code ignored;
    if (std::filesystem::is_directory(source, ignored)) return folderSamples(model, source);
    fileSize(source);  // a missing file is the likelier fault, and is named first
    require(extensionOf(source) == ".npz" || extensionOf(source) == ".npy",
            "samples must be a .npz or .npy file, a folder of them, or `random`");
    return stackedSamples(*model, source, options.batch, progress);
}

}  // namespace

Samples openSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress) {
    require(options.batch > 0 && options.batch <= kMaxElements, "the batch size must be positive");
    Samples samples = concerning(options.source, [&] { return findSamples(model, options, progress); });
    require(samples.count > 0, options.source, ": there are no samples in it");
    if (options.limit > 0) samples.count = std::min<size_t>(samples.count, options.limit);
    samples.read = [model, inputs = model->inputs(), read = samples.read, describe = samples.describe](size_t index) {
        return concerning(describe(index), [&] {
            Feed feed = read(index);
            for (size_t i = 0; i < feed.size(); ++i) feed[i] = fitInput((*model)[inputs[i]], feed[i]);
            return feed;
        });
    };
    samples.read(0);
    return samples;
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
