#include "core/samples/raw_samples.h"

#include <numeric>

#include "core/samples/folders.h"
#include "core/samples/transcripts.h"
#include "core/task/side_files.h"
#include "core/task/token_text.h"

namespace ql {
namespace {

/// Takes labels from the files' subfolders. Subfolders may be classes, or merely a way to organise files, so the result
/// is empty if they are numbered in sorted order and their count fits none of the model's outputs.
Labels impliedLabels(const Model& model, const FileList& files, const SampleOptions& options,
                     const Progress& progress) {
    Labels labels = labelsOfFolders(options.source, files, classNamesOf(model), progress);
    std::vector<int64_t> classes;
    for (const TensorId id : model.outputs())
        classes.push_back(model[id].type.rank() >= 2 ? model[id].type.sizes()[1] : model[id].type.dims ? 0 : -1);
    if (labels.names == 0 || classes.empty() ||
        std::ranges::count(classes, labels.names) + std::ranges::count(classes, -1) > 0)
        return labels;
    progress.warn(
        formatted("{}: its subfolders are not taken as labels, since the model has no output of {} classes; name "
                  "each after its class's number, or give a file of labels",
                  options.source, labels.names));
    return {};
}

Labels labelsFor(const Model& model, RawSamples& raw, SampleKind kind, const SampleOptions& options,
                 const Progress& progress) {
    const bool isByFile = kind == SampleKind::Pictures || kind == SampleKind::Sound;
    if (options.labels.empty()) {
        require(options.labelColumn.empty() || options.mayLackLabels || !raw.labels.classes.empty(),
                "--label-column needs --labels, or samples in a table");
        return isByFile ? impliedLabels(model, raw.files, options, progress) : std::move(raw.labels);
    }
    Labels labels = readLabels(options.labels, options.labelColumn, isByFile ? raw.files : FileList(),
                               classNamesOf(model), progress);
    const size_t used = raw.count - (raw.fixedBatch > 0 ? raw.count % raw.fixedBatch : 0);
    require(labels.classes.size() == raw.count || labels.classes.size() == used, "there are {} for {}",
            countText(labels.classes.size(), "label"), countText(raw.count, "sample"));
    raw.count = labels.classes.size();
    return labels;
}

/// Reads the labels as texts: from the label file, or else from the column of the samples' own table that is named.
void addTranscripts(RawSamples& raw, SampleKind kind, const SampleOptions& options, const Progress& progress) {
    const bool isInOwnTable = options.labels.empty() && !options.labelColumn.empty() && holdsTable(options.source);
    if (options.labels.empty() && !isInOwnTable) return;
    const Path& path = isInOwnTable ? options.source : options.labels;
    const auto texts = std::make_shared<const std::vector<std::string>>(concerning(path, [&] {
        return readTranscripts(path, options.labelColumn, raw.count, kind == SampleKind::Text ? FileList() : raw.files,
                               progress);
    }));
    raw.annotate = [texts](std::span<const size_t> samples) {
        Annotations some;
        for (const size_t sample : samples) some.transcripts.push_back((*texts)[sample]);
        return some;
    };
}

/// Returns the samples' classes. Labels of another kind go into `raw`, and the result is then empty.
Labels readAllLabels(const Model& model, RawSamples& raw, SampleKind kind, const SampleOptions& options,
                     const Progress& progress) {
    if (kind == SampleKind::Pictures && raw.annotate) return {};
    if (options.hasTextLabels || (kind == SampleKind::Sound && ctcDecoderOf(model))) {
        addTranscripts(raw, kind, options, progress);
        return {};
    }
    return concerning(options.labels.empty() ? options.source : options.labels,
                      [&] { return labelsFor(model, raw, kind, options, progress); });
}

}  // namespace

std::vector<size_t> drawStratified(size_t count, const std::vector<int64_t>& classes, size_t wanted) {
    const auto spaced = [](size_t k, size_t taken, size_t all) { return (2 * k + 1) * all / (2 * taken); };
    std::map<int64_t, std::vector<size_t>> members;
    for (size_t i = 0; i < count; ++i) members[classes.empty() ? 0 : classes[i]].push_back(i);
    std::map<int64_t, size_t> shares;
    for (size_t left = std::min(wanted, count); left > 0;) {
        std::vector<int64_t> open;
        for (const auto& [label, samples] : members)
            if (shares[label] < samples.size()) open.push_back(label);
        const size_t round = std::min(left, open.size());
        for (size_t k = 0; k < round; ++k) ++shares[open[spaced(k, round, open.size())]];
        left -= round;
    }
    std::vector<size_t> drawn;
    for (const auto& [label, share] : shares)
        for (size_t k = 0; k < share; ++k) drawn.push_back(members[label][spaced(k, share, members[label].size())]);
    std::ranges::sort(drawn);
    return drawn;
}

Samples batchSamples(const Model& model, RawSamples raw, SampleKind kind, const SampleOptions& options,
                     const Progress& progress) {
    const auto labels = std::make_shared<const Labels>(readAllLabels(model, raw, kind, options, progress));
    const int64_t batch = raw.fixedBatch > 0 ? raw.fixedBatch : options.batch;
    const size_t wanted = std::max(options.maxSamples, raw.fixedBatch);
    const auto drawn = std::make_shared<const std::vector<size_t>>(
        options.maxSamples > 0 && wanted < raw.count ? drawStratified(raw.count, labels->classes, wanted)
                                                     : std::vector<size_t>());
    const size_t used = drawn->empty() ? raw.count : drawn->size();
    const auto samplesOf = [=](size_t feed) {
        std::vector<size_t> samples(std::min<size_t>(batch, used - feed * batch));
        std::iota(samples.begin(), samples.end(), feed * batch);
        for (size_t& sample : samples) sample = drawn->empty() ? sample : (*drawn)[sample];
        return samples;
    };
    Samples samples{
        .count = static_cast<size_t>(batchCount(static_cast<int64_t>(used), batch, raw.fixedBatch > 0, progress)),
        .read = [=](size_t feed) { return raw.feedOf(samplesOf(feed)); },
        .describe = [=](size_t feed) { return raw.describe(samplesOf(feed).front()); },
        .files = raw.files,
        .available = raw.count,
        .show =
            [=](size_t feed, size_t row) {
                const std::vector<size_t> all = samplesOf(feed);
                const size_t sample = all[std::min(row, all.size() - 1)];
                return std::pair(raw.describe(sample),
                                 concerning(raw.describe(sample), [&] { return raw.show(sample); }));
            },
        .decode = raw.decode,
        .preprocessing = raw.preprocessing,
        .sound = raw.sound,
        .provenance = raw.provenance,
        .maxTokens = raw.maxTokens};
    if (batch == 1) samples.numberOf = [=](size_t feed) { return samplesOf(feed).front(); };
    if (raw.annotate) samples.annotationsOf = [=](size_t feed) { return raw.annotate(samplesOf(feed)); };
    if (labels->classes.empty()) return samples;
    samples.labelsOf = [=](size_t feed) {
        Labels some{.names = labels->names};
        for (const size_t sample : samplesOf(feed)) some.classes.push_back(labels->classes[sample]);
        return some;
    };
    return samples;
}

}  // namespace ql
