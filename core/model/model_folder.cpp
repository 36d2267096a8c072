#include "core/model/model_folder.h"

#include "core/support/side_config.h"

namespace ql {
namespace {

namespace fs = std::filesystem;

bool isFile(const Path& path) {
    std::error_code missing;
    return fs::is_regular_file(path, missing);
}

/// Lists the files at the top of the folder and in `onnx/` that pass the test, relative to the folder and sorted.
std::vector<Path> filesIn(const Path& root, bool (*test)(const Path&)) {
    std::vector<Path> files;
    std::error_code missing;
    for (const Path& inner : {Path(), Path("onnx")})
        for (const fs::directory_entry& entry : fs::directory_iterator(root / inner, missing))
            if (test(entry.path()) && isFile(entry.path())) files.push_back(inner / entry.path().filename());
    std::ranges::sort(files);
    return files;
}

bool isOnnx(const Path& file) { return extensionOf(file) == ".onnx" && !fileNameOf(file).starts_with('.'); }
bool isCheckpoint(const Path& file) {
    return extensionOf(file) == ".safetensors" ||
           (extensionOf(file) == ".bin" && fileNameOf(file).starts_with("pytorch_model"));
}

SideConfig configIn(const Path& folder, std::string_view name) {
    return SideConfig::read(isFile(folder / name) ? folder / name : Path());
}

std::string quotedForShell(const std::string& word) {
    const auto isPlain = [](unsigned char each) {
        return std::isalnum(each) != 0 ||
               std::string_view("/._-").find(static_cast<char>(each)) != std::string_view::npos;
    };
    if (std::ranges::all_of(word, isPlain)) return word;
    std::string quoted = "'";
    for (const char each : word) quoted += each == '\'' ? "'\\''" : std::string(1, each);
    return quoted + "'";
}

/// Optimum cannot tell the task of a checkpoint on a disk, so the command names it. Its class in config.json tells it.
std::string taskOf(const std::string& architecture, const std::string& modelType) {
    static const std::vector<std::pair<std::string_view, std::string_view>> kByEnding{
        {"ForSequenceClassification", "text-classification"},
        {"ForTokenClassification", "token-classification"},
        {"ForQuestionAnswering", "question-answering"},
        {"ForMaskedLM", "fill-mask"},
        {"ForImageClassification", "image-classification"},
        {"ForObjectDetection", "object-detection"},
        {"ForSemanticSegmentation", "semantic-segmentation"},
        {"ForAudioClassification", "audio-classification"},
        {"ForCTC", "automatic-speech-recognition"},
        {"LMHeadModel", "text-generation-with-past"},
        {"VisionEncoderDecoderModel", "image-to-text-with-past"},
        {"ForConditionalGeneration", "text2text-generation-with-past"},
        {"Model", "feature-extraction"}};
    if (modelType == "whisper" && architecture.ends_with("Generation")) return "automatic-speech-recognition-with-past";
    for (const auto& [ending, task] : kByEnding)
        if (architecture.ends_with(ending)) return std::string(task);
    return "TASK";
}

[[noreturn]] void refuseCheckpoint(const Path& given, const Path& folder) {
    const SideConfig config = configIn(folder, "config.json");
    const std::string architecture = config.text("/architectures/0");
    const Path whole = fs::weakly_canonical(fs::absolute(folder));
    const std::string from = quotedForShell(whole.string());
    const std::string to = quotedForShell(whole.string() + "-onnx");
    unsupported("{}: this is a checkpoint of PyTorch, and Quantlens opens ONNX models. Convert it first: {}", given,
                architecture.ends_with("ForCausalLM")
                    ? formatted("python -m onnxruntime_genai.models.builder -i {} -o {} -p fp32 -e cpu", from, to)
                    : formatted("optimum-cli export onnx --model {} --task {} {}", from,
                                taskOf(architecture, config.text("/model_type")), to));
}

Path mainModelIn(const Path& root, const std::vector<Path>& models) {
    if (const std::string named = configIn(root, "genai_config.json").text("/model/decoder/filename"); !named.empty()) {
        const Path file = Path(named).lexically_normal();
        require(file.is_relative() && *file.begin() != ".." && isFile(root / file),
                "{}: its genai_config.json names the model {}, which is not in it", root, file);
        return file;
    }
    const auto findNamed = [&](const char* name) { return std::ranges::find(models, Path(name), &Path::filename); };
    for (const char* name : {"model.onnx", "decoder_model_merged.onnx"})
        if (findNamed(name) != models.end()) return *findNamed(name);
    if (findNamed("decoder_with_past_model.onnx") != models.end())
        unsupported(
            "{}: its decoder is split into one file for the first token and one for the rest. Export it again with "
            "Optimum, without --no-post-process, to get decoder_model_merged.onnx; or open one of the files",
            root);
    if (findNamed("decoder_model.onnx") != models.end()) return *findNamed("decoder_model.onnx");
    std::vector<std::string> names(models.size());
    std::ranges::transform(models, names.begin(), [](const Path& each) { return each.string(); });
    require(!models.empty(), "{}: this folder holds no .onnx file", root);
    require(models.size() == 1, "{}: this folder holds several models, so name one of them: {}", root, joinText(names));
    return models.front();
}

}  // namespace

std::optional<ModelFolder> ModelFolder::at(const Path& path) {
    if (std::error_code missing; !fs::is_directory(path, missing)) return std::nullopt;
    const std::vector<Path> models = filesIn(path, isOnnx);
    if (models.empty() && !filesIn(path, isCheckpoint).empty()) refuseCheckpoint(path, path);
    ModelFolder folder{path, mainModelIn(path, models)};
    const Path encoder = folder.model.parent_path() / "encoder_model.onnx";
    if (fileNameOf(folder.model).starts_with("decoder_model") && isFile(path / encoder)) folder.encoder = encoder;
    return folder;
}

bool holdsModel(const Path& folder) { return !filesIn(folder, isOnnx).empty(); }

Path modelFileAt(const Path& fileOrFolder) {
    if (isCheckpoint(fileOrFolder) && isFile(fileOrFolder))
        refuseCheckpoint(fileOrFolder, fs::absolute(fileOrFolder).parent_path());
    const std::optional<ModelFolder> folder = ModelFolder::at(fileOrFolder);
    return folder ? folder->root / folder->model : fileOrFolder;
}

}  // namespace ql
