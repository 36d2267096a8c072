#include "core/samples/samples.h"

#include "core/samples/array_samples.h"
#include "core/samples/fit.h"
#include "core/samples/folders.h"
#include "core/samples/mix.h"
#include "core/samples/npz.h"
#include "core/samples/picture_samples.h"
#include "core/samples/random.h"
#include "core/samples/read_ahead.h"
#include "core/samples/sound_samples.h"
#include "core/samples/stream_samples.h"
#include "core/samples/table_samples.h"
#include "core/samples/text_samples.h"
#include "core/samples/transcripts.h"
#include "core/support/code_reference.h"
#include "core/task/token_feed.h"

namespace ql {
namespace {

SampleKind kindOf(const Model& model, const Path& source, const Media& media) {
    if (isCodeReference(source)) return SampleKind::Arrays;
    if (extensionOf(source) == ".txt" || (extensionOf(source) == ".json" && Roles(model).find(Role::Tokens)))
        return SampleKind::Text;
    if (holdsTable(source)) return Roles(model).find(Role::Tokens) ? SampleKind::Text : SampleKind::Table;
    if (!media.sounds.empty() && (media.pictures.empty() || !takesPictures(model))) return SampleKind::Sound;
    return media.pictures.empty() ? SampleKind::Arrays : SampleKind::Pictures;
}

Samples feedsOfArrays(const ModelPtr& model, const SampleOptions& options, const Progress& progress) {
    if (!isRandomSource(options.source)) return arraySamples(model, options, progress);
    const std::string source = options.source.string();
    const size_t count = source == "random" ? 8 : numberIn<size_t>(source.substr(source.find(':') + 1)).value_or(0);
    require(count > 0, "write random:N with a positive number of feeds");
    return randomSamples(model, count, options.dims);
}

Samples findSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress) {
    const auto named = [&](const auto& open) { return concerning(options.source, open); };
    const Media media = named([&] { return mediaAt(options.source, progress); });
    const SampleKind kind = kindOf(*model, options.source, media);
    const auto openRaw = [&] {
        return kind == SampleKind::Pictures ? pictureSamples(*model, media.pictures, options, progress)
               : kind == SampleKind::Sound  ? soundSamples(*model, media.sounds, options, progress)
               : kind == SampleKind::Text   ? textSamples(model, options, progress)
                                            : tableSamples(*model, options, progress);
    };
    Samples samples = kind == SampleKind::Arrays ? named([&] { return feedsOfArrays(model, options, progress); })
                      : kind == SampleKind::Sound && takesStream(*model)
                          ? named([&] { return streamSamples(model, media.sounds, options, progress); })
                          : batchSamples(*model, named(openRaw), kind, options, progress);
    std::tie(samples.kind, samples.source, samples.labelFile) = std::tie(kind, options.source, options.labels);
    return samples;
}

/// Adds labels to array samples, and draws the subset that `options.maxSamples` asks for. Whole feeds are drawn,
/// stratified by the class of each feed's first sample.
Samples labelledAndDrawn(const Model& model, Samples samples, const SampleOptions& options, const Progress& progress) {
    if (!options.labels.empty() && options.hasTextLabels) {
        const FileList files = samples.files.size() == samples.count && samples.count > 1 ? samples.files : FileList();
        const auto texts = std::make_shared<const std::vector<std::string>>(concerning(options.labels, [&] {
            return readTranscripts(options.labels, options.labelColumn, samples.count, files, progress);
        }));
        samples.annotationsOf = [texts](size_t index) { return Annotations{.transcripts = {(*texts)[index]}}; };
    } else if (!options.labels.empty()) {
        concerning(options.labels, [&] { addLabels(model, samples, options, progress); });
    } else if (!options.labelColumn.empty()) {
        require(addLabelsFromFeeds(samples, options.labelColumn) || options.mayLackLabels,
                "{}: --label-column needs --labels, or samples in a table, or an array '{}' among the samples",
                options.source, options.labelColumn);
    }
    samples.available = samples.count;
    if (options.maxSamples == 0) return samples;
    const size_t rows = rowsOf(samples.read(0));
    std::vector<int64_t> classes;
    for (size_t index = 0; samples.labelsOf && index < samples.count; ++index)
        classes.push_back(samples.labelsOf(index).classes.at(0));
    return samples.only(drawStratified(samples.count, classes, std::max<int64_t>(options.maxSamples / rows, 1)));
}

}  // namespace

SampleKind kindOf(const Model& model, const Path& source, const Progress& progress) {
    return kindOf(model, source, concerning(source, [&] { return mediaAt(source, {progress.cancelled}); }));
}

int64_t batchCount(int64_t samples, int64_t batch, bool isFixed, const Progress& progress) {
    if (!isFixed) return ceilDiv(samples, batch);
    if (samples % batch != 0)
        progress.warn(formatted("the last {} cannot fill a batch of {} and will not be used",
                                countText(samples % batch, "sample"), batch));
    return samples / batch;
}

Feed feedFor(const Model& other, const Model& model, const Feed& feed) {
    const std::vector<TensorId> given = model.inputs();
    const std::vector<TensorId> wanted = other.inputs();
    Feed fitted;
    for (const TensorId input : wanted) {
        const auto found = std::ranges::find(given, other[input].name, [&](TensorId id) { return model[id].name; });
        require(found != given.end() || given.size() == wanted.size(), "{}: its input '{}' is not one of {}'s",
                other.path, other[input].name, model.path);
        const Tensor& value = feed[found != given.end() ? found - given.begin() : fitted.size()];
        fitted.push_back(concerning(other.path, [&] { return fitInput(other, input, value); }));
    }
    return fitted;
}

Samples samplesFor(const ModelPtr& other, const ModelPtr& model, Samples samples) {
    samples.read = [other, model, read = samples.read](size_t index) { return feedFor(*other, *model, read(index)); };
    return samples;
}

Samples openSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress) {
    require(options.batch > 0 && options.batch <= kMaxElements, "the batch size must be positive");
    Samples samples = findSamples(model, options, progress);
    require(samples.count > 0, "{}: there are no samples in it{}", options.source,
            isObjectReference(options.source) ? "; a generator can be read only once" : "");
    samples.read = [model, roles = Roles(*model), inputs = model->inputs(), read = samples.read,
                    describe = samples.describe](size_t index) {
        return concerning(describe(index), [&] {
            Feed feed = completeFeed(*model, roles, read(index));
            for (size_t i = 0; i < feed.size(); ++i) feed[i] = fitInput(*model, inputs[i], feed[i]);
            return feed;
        });
    };
    for (const auto& [isGiven, kind, words] :
         {std::tuple(options.preparation.preprocessing.has_value(), SampleKind::Pictures,
                     "preprocessing applies only to pictures"),
          {options.preparation.sound.has_value(), SampleKind::Sound, "a sample rate and features apply only to sound"},
          {options.preparation.text.window > 0, SampleKind::Text, "a window applies only to text"}})
        if (isGiven && samples.kind != kind)
            progress.warn(formatted("{}: {}, and these samples are used as they are", options.source, words));
    const Feed first = samples.read(0);
    if (samples.kind == SampleKind::Arrays) samples = labelledAndDrawn(*model, samples, options, progress);
    samples.hasSampleInEachRow = samples.kind != SampleKind::Arrays || options.batch > 1;
    if (options.limit > 0) samples.count = std::min<size_t>(samples.count, options.limit);
    // Read ahead only for pictures and large inputs, since starting a thread costs more than reading a small array.
    // Never read ahead from HDF5, which must be used by one thread only.
    constexpr size_t kWorthAThread = 1 << 16;
    const bool isLarge =
        std::ranges::any_of(first, [](const Tensor& input) { return input.byteSize() >= kWorthAThread; });
    if (samples.kind == SampleKind::Pictures || (isLarge && !isHdf5(options.source) && !samples.stream))
        samples.read = readingAhead(samples.read, samples.count);
    if (options.moreSamples.empty()) return samples;
    SampleOptions more = options;
    std::tie(more.source, more.moreSamples, more.labels) = std::tuple(options.moreSamples, "", "");
    more.mayLackLabels = true;
    if (samples.preprocessing) more.preparation.preprocessing = samples.preprocessing;
    if (!options.labels.empty()) more.labelColumn.clear();  // the column refers to the first source's label file
    return mixed(samples, openSamples(model, more, progress), progress);
}

Labels Samples::labelsAt(size_t index) const {
    Labels labels = labelsOf ? labelsOf(index) : Labels();
    if (annotationsOf) labels.annotations = concerning(describe(index), [&] { return annotationsOf(index); });
    return labels;
}

Samples Samples::first(size_t feeds) const {
    Samples some = *this;
    some.count = std::min(count, feeds);
    return some;
}

Samples Samples::only(std::vector<size_t> feeds) const {
    const auto kept = std::make_shared<const std::vector<size_t>>(std::move(feeds));
    Samples some = *this;
    some.count = kept->size();
    const auto renumber = [&](auto& function) {
        if (function)
            function = [kept, all = function](size_t index, auto... more) { return all((*kept)[index], more...); };
    };
    some.stream = nullptr;  // the feeds are no longer consecutive
    if (!some.numberOf) some.numberOf = std::identity();
    renumber(some.numberOf);
    renumber(some.extrasOf);
    renumber(some.read);
    renumber(some.describe);
    renumber(some.labelsOf);
    renumber(some.annotationsOf);
    renumber(some.show);
    return some;
}

Samples Samples::withoutHoldout() const {
    std::vector<size_t> kept;
    for (size_t index = 0; index < count; ++index)
        if (!isHeldOut(index)) kept.push_back(index);
    Samples some = only(std::move(kept));
    some.labelsOf = nullptr;
    return some;
}

void Samples::refuseOverwritingWith(const Path& output) const {
    if (!std::filesystem::exists(output)) return;
    for (const FileList& list : {files, moreFiles, labelFile.empty() ? FileList() : FileList::of(labelFile)}) {
        for (size_t i = 0; i < list.size(); ++i) {
            refuseOverwriting(output, list[i]);
            refuseOverwriting(output, std::filesystem::absolute(list[i]).parent_path());
        }
    }
}

Key feedKey(const Feed& feed) {
    Key key;
    for (const Tensor& input : feed) key = key.with(input);
    return key;
}

}  // namespace ql
