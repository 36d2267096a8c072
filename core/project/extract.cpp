#include "core/project/extract.h"

#include <ranges>
#include "core/model/labels.h"
#include "core/model/onnx_file.h"
#include "core/project/feed_folder.h"

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kModelName = "model.onnx";
/// A key of the metadata. It lacks the prefix of an export's keys, or an export could replace the excerpt unasked.
constexpr std::string_view kMark = "extracted_by_quantlens";

bool isExtracted(const Path& file) {
    try {
        return std::ranges::count(loadModel(file)->metadata | std::views::keys, kMark) > 0;
    } catch (const Error&) {
        return false;
    }
}

/// The folder is replaced whole, so it must hold nothing but an earlier excerpt, and none of the project's inputs.
void refuseOtherContents(const Project& project, const Path& folder) {
    if (!fs::exists(folder)) return;
    require(fs::is_directory(folder), "this is a file; name a folder");
    const bool hasExcerpt = isExtracted(folder / kModelName);
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const std::string name = fileNameOf(entry.path());
        project.checkOutput(entry.path(), entry.is_directory() ? OutputType::Folder : OutputType::File);
        const bool isOfFeeds = name == "samples" || name == "outputs";
        require((isOfFeeds || name == kModelName || name == formatted("{}.data", kModelName)) && hasExcerpt,
                "the folder holds '{}', which is not part of an earlier excerpt; name a new or empty folder", name);
        if (isOfFeeds) concerning(name, [&] { FeedFolder::refuseOtherContents(entry.path()); });
    }
}

/// Completes the declared type of an input or an output of the excerpt from a value that it had. An axis stays open
/// unless the model fixes it.
void declare(Value& port, const Tensor& seen) {
    require(seen.type() != DType::Opaque, "'{}' is a sequence or a map, so the model cannot be cut there", port.name);
    port.type.element = seen.type();
    if (port.type.rank() != std::ssize(seen.shape())) port.type.dims.emplace(seen.rank());
    for (size_t axis = 0; Dim& dim : *port.type.dims)
        if (dim.size != seen.shape()[axis++]) dim.size = -1;
}

/// Runs the source on each feed as far as the excerpt's outputs, and declares the excerpt's ports by what they held.
void writeFeeds(const Project& project, const Excerpt& excerpt, Model& part, const Path& folder,
                const Progress& progress) {
    const Samples& samples = *project.samples;
    std::vector<TensorId> ports = excerpt.inputs;
    ports.insert(ports.end(), excerpt.outputs.begin(), excerpt.outputs.end());
    Session session(*project.model, project.engine, {.outputs = ports});
    FeedFolder inputs(folder / "samples");
    FeedFolder outputs(folder / "outputs");
    for (size_t index = 0; index < samples.count; ++index) {
        progress.report("Running", index, samples.count);
        const std::vector<Tensor> values =
            concerning(samples.describe(index), [&] { return session.run(samples.read(index), {}, progress); });
        for (size_t i = 0; i < ports.size(); ++i) declare(part[ports[i]], values[i]);
        const auto split = values.begin() + std::ssize(excerpt.inputs);
        inputs.add(part, excerpt.inputs, {values.begin(), split});
        outputs.add(part, excerpt.outputs, {split, values.end()});
    }
    inputs.commit();
    outputs.commit();
}

}  // namespace

Extracted extract(const Project& project, const Excerpt& excerpt, const Path& folder, const Progress& progress) {
    require(project.hasWeights, "a capture holds no weights to cut out; open the model first");
    project.checkOutput(folder, OutputType::Folder);
    concerning(folder, [&] { refuseOtherContents(project, folder); });
    StagedOutput staged(folder, OutputType::Folder);
    fs::create_directory(staged.path());

    Model part = excerpt.modelFrom(*project.model);
    if (project.samples) writeFeeds(project, excerpt, part, staged.path(), progress);
    for (const std::vector<TensorId>* ports : {&excerpt.inputs, &excerpt.outputs}) {
        for (const TensorId id : *ports) {
            if (part[id].type.element == DType::Opaque) continue;
            require(part[id].type.element != DType::Undefined && part[id].type.dims,
                    "the model does not tell the type and the rank of '{}'; give samples", part[id].name);
            part[id].info.clear();
        }
    }
    // An excerpt goes to other people, and a stack trace has the paths of its author's machine.
    for (Node& node : part.nodes) eraseMetadata(node, "pkg.torch.");
    if (std::ranges::count(part.metadata | std::views::keys, kMark) == 0) part.metadata.emplace_back(kMark, "yes");
    const Path file = staged.path() / kModelName;
    const uint64_t bytes = concerning(folder, [&] { return writeModel(part, file); });
    if (const std::string objection = checkModelFile(file, progress); !objection.empty())
        progress.warn("ONNX's checker objects to the excerpt: " + objection);
    progress.stopIfCancelled();
    concerning(folder, [&] {
        refuseOtherContents(project, folder);  // a long run leaves time to put something there
        staged.commit();
    });
    return {folder,
            excerpt.nodes.size(),
            project.samples ? project.samples->count : 0,
            namesOf(part, excerpt.inputs),
            namesOf(part, excerpt.outputs),
            bytes};
}

}  // namespace ql
