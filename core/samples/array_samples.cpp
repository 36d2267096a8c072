#include "core/samples/array_samples.h"

#include "core/model/onnx_file.h"
#include "core/samples/fit.h"
#include "core/samples/folders.h"
#include "core/samples/given_arrays.h"
#include "core/samples/npz.h"
#include "core/support/code_reference.h"
#include "core/task/side_files.h"

namespace ql {
namespace {

/// How one input's array divides into feeds.
struct StackedArray {
    Array array;             // has no `rows` function if the input is generated (see isSupplied())
    int64_t rows = 0;        // rows per feed; 0 if every feed gets the whole array
    bool dropsAxis = false;  // the array has one axis more than the input, so each row is a whole input
    int64_t feeds = 1;

    Tensor read(int64_t index) const {
        if (!array.rows) return {};
        if (rows == 0) return array.whole();
        const Tensor part = array.rows(index * rows, std::min(rows, array.shape[0] - index * rows));
        return dropsAxis ? part.reshaped({array.shape.begin() + 1, array.shape.end()}) : part;
    }
};

StackedArray stackOf(const Value& input, const Array& array, int64_t batch, const Progress& progress) {
    if (array.shape.empty()) return {array};
    const int64_t length = array.shape[0];
    if (input.type.dims && std::ssize(array.shape) == input.type.rank() + 1) return {array, 1, true, length};
    if (input.type.dims && std::ssize(array.shape) != input.type.rank())
        invalid("input '{}' takes {}, but the array has shape {}; stack the samples on the first axis", input.name,
                input.type.describe(), array.shape);
    const int64_t fixed = input.type.dims ? input.type.sizes()[0] : -1;
    if (fixed <= 0) return {array, batch, false, ceilDiv(length, batch)};
    require(length >= fixed, "input '{}' takes {}, but the array has shape {}", input.name, input.type.describe(),
            array.shape);
    return {array, fixed, false, batchCount(length, fixed, true, progress)};
}

/// Returns the readable arrays that no input takes.
std::vector<Array> extrasAmong(const Model& model, std::vector<Array> arrays) {
    for (const std::optional<Array>& taken : arraysForInputs(model, arrays))
        if (taken) std::erase_if(arrays, [&](const Array& array) { return array.name == taken->name; });
    std::erase_if(arrays, [](const Array& array) { return !array.problem.empty(); });
    return arrays;
}

/// Returns one feed's part of each extra array that has as many rows as the stacked input `like`.
std::vector<Array> partsOfExtras(const std::vector<Array>& extras, StackedArray like, int64_t index) {
    const int64_t rows = like.rows > 0 ? like.array.shape[0] : -1;
    std::vector<Array> parts;
    for (const Array& extra : extras) {
        like.array = extra;
        if (!extra.shape.empty() && extra.shape[0] == rows) parts.push_back(arrayOf(extra.name, like.read(index)));
    }
    return parts;
}

Samples stackedSamples(const Model& model, const Path& path, const std::vector<Array>& arrays, int64_t batch,
                       const Progress& progress) {
    const std::vector<TensorId> inputs = model.inputs();
    std::vector<StackedArray> stacks;
    std::optional<int64_t> count;
    for (const std::optional<Array>& found : arraysForInputs(model, arrays)) {
        const Array array = found.value_or(Array());
        const StackedArray& stack = stacks.emplace_back(stackOf(model[inputs[stacks.size()]], array, batch, progress));
        if (stack.rows == 0) continue;
        require(count.value_or(stack.feeds) == stack.feeds,
                "array '{}' holds {}, but the one before it holds {}; if the file is a single feed, put it in a folder "
                "and give that",
                array.name, countText(stack.feeds, "feed"), count.value_or(0));
        count = stack.feeds;
    }
    const auto read = [stacks](size_t index) {
        Feed feed;
        for (const StackedArray& stack : stacks) feed.push_back(stack.read(static_cast<int64_t>(index)));
        return feed;
    };
    const auto rowsLeft = [](const StackedArray& stack) {
        return stack.rows > 0 ? std::max<int64_t>(stack.array.shape[0] - stack.feeds * stack.rows, 0) : 0;
    };
    const auto first = std::ranges::find_if(stacks, &StackedArray::rows);
    const auto extrasOf = [extras = extrasAmong(model, arrays), like = first != stacks.end() ? *first : StackedArray()](
                              size_t index) { return partsOfExtras(extras, like, static_cast<int64_t>(index)); };
    return {.count = static_cast<size_t>(count.value_or(1)),
            .read = read,
            .describe = [path](size_t index) { return formatted("{}[{}]", path, index); },
            .files = FileList::of(fileOf(path).string()),
            .droppedRows = static_cast<size_t>(stacks.empty() ? 0 : rowsLeft(stacks[0])),
            .extrasOf = extrasOf};
}

Feed feedOf(const Model& model, const std::vector<Array>& arrays) {
    Feed feed;
    for (const std::optional<Array>& array : arraysForInputs(model, arrays))
        feed.push_back(array ? array->whole() : Tensor());
    return feed;
}

Feed readFeedFile(const Model& model, const Path& path) {
    if (!std::filesystem::is_directory(path)) return feedOf(model, openArrays(path));
    Feed feed;
    while (feed.size() < model.inputs().size())
        feed.push_back(loadTensor(path / formatted("input_{}.pb", feed.size())));
    return feed;
}

Samples givenSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress) {
    const Path& source = options.source;
    require(options.supplier != nullptr, "Python code cannot give the samples here");
    const GivenArrays given = options.supplier->arraysFor(source, options.feedsNeeded(), progress);
    if (!given.stacked.empty()) return stackedSamples(*model, source, given.stacked, options.batch, progress);
    return {.count = given.feeds,
            .read = [model, of = given.arraysOf](size_t index) { return feedOf(*model, of(index)); },
            .describe = [source](size_t index) { return formatted("{}[{}]", source, index); },
            .files = FileList::of(fileOf(source).string()),
            .extrasOf = [model, of = given.arraysOf](size_t index) { return extrasAmong(*model, of(index)); }};
}

}  // namespace

size_t rowsOf(const Feed& feed) {
    return feed.empty() || feed[0].rank() == 0 ? 1 : std::max<int64_t>(feed[0].dim(0), 1);
}

Samples arraySamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress) {
    if (isCodeReference(options.source)) return givenSamples(model, options, progress);
    if (std::error_code ignored; !std::filesystem::is_directory(options.source, ignored)) {
        fileSize(options.source);  // throws if the file is missing, which is the likelier fault
        require(extensionOf(options.source) != ".py", "name the samples in it, as in {}:feeds",
                fileNameOf(options.source));
        require(holdsArrays(options.source),
                "samples must be arrays (.npz, .npy, .h5), text or a table (.txt, .csv, .tsv, .jsonl), a folder of "
                ".npz files, pictures or clips, or `random`");
        return stackedSamples(*model, options.source, openArrays(options.source), options.batch, progress);
    }
    const FileList paths = feedFilesIn(options.source);
    require(!paths.empty(),
            "the folder holds no .npz or .npy file, no test_data_set_N folder, no picture and no sound file");
    return {.count = paths.size(),
            .read = [model, paths](size_t index) { return readFeedFile(*model, paths[index]); },
            .describe = [paths](size_t index) { return paths[index]; },
            .files = paths,
            .extrasOf =
                [model, paths](size_t index) {
                    const Path path = paths[index];
                    return holdsArrays(path) ? extrasAmong(*model, openArrays(path)) : std::vector<Array>();
                }};
}

bool addLabelsFromFeeds(Samples& samples, const std::string& column) {
    const std::string unnamed = formatted("arr_{}", numberIn<int64_t>(column).value_or(0) - 1);
    const auto find = [=, extrasOf = samples.extrasOf](size_t index) -> std::optional<Array> {
        for (Array& array : extrasOf(index))
            if (array.name == column || array.name == unnamed) return std::move(array);
        return std::nullopt;
    };
    if (!samples.extrasOf || !find(0)) return false;
    samples.labelsOf = [=](size_t index) {
        const std::optional<Array> array = find(index);
        if (!array) invalid("the feed has no array '{}' for its labels", column);
        const Tensor values = array->whole();
        return labelsOfTensor(values.rank() > 0 ? values : values.reshaped({1}));
    };
    return true;
}

void addLabels(const Model& model, Samples& samples, const SampleOptions& options, const Progress& progress) {
    const bool isByFile = samples.files.size() == samples.count && samples.count > 1;
    const auto labels = std::make_shared<const Labels>(readLabels(
        options.labels, options.labelColumn, isByFile ? samples.files : FileList(), classNamesOf(model), progress));
    const size_t given = labels->classes.size();
    const size_t rows = rowsOf(samples.read(0));
    const size_t used =
        rows == 1 ? samples.count : (samples.count - 1) * rows + rowsOf(samples.read(samples.count - 1));
    require(given == used || given == used + samples.droppedRows || given == samples.count, "there are {} for {}{}",
            countText(given, "label"), countText(samples.count, "feed"),
            rows > 1 ? formatted(" of {} samples in all", used + samples.droppedRows) : "");
    const bool isByRow = given == used || given == used + samples.droppedRows;
    samples.labelsOf = [labels, rows = isByRow ? rows : 1, count = samples.count,
                        end = isByRow ? used : given](size_t index) {
        const auto part =
            std::span(labels->classes).first(index + 1 == count ? end : (index + 1) * rows).subspan(index * rows);
        return Labels{{part.begin(), part.end()}, labels->names};
    };
}

}  // namespace ql
