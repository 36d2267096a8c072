#include "core/project/folder_export.h"

#include "core/model/onnx_file.h"
#include "core/support/names.h"
#include "core/support/side_config.h"

namespace ql {
namespace {

namespace fs = std::filesystem;

/// Whether a loader may read the file, or it is the model's card or licence. The names are listed, and not the endings,
/// because people keep their own prompts, notes and results in a model's folder too, and those must not be shipped.
bool isSideFile(const Path& file) {
    const std::string name = lowerCase(fileNameOf(file));
    return std::ranges::any_of(std::array{"*config.json",
                                          "config_*.json",
                                          "*tokenizer*.json",
                                          "special_tokens_map.json",
                                          "added_tokens.json",
                                          "*vocab*.json",
                                          "vocab.txt",
                                          "merges.txt",
                                          "*tokens.txt",
                                          "normalizer.json",
                                          "modules.json",
                                          "chat_template*",
                                          "*.jinja",
                                          "*.model",
                                          "*.spm",
                                          "*.tiktoken",
                                          "bpe.codes",
                                          "audio_processor*.json",
                                          "*_processor.json",
                                          "tokenization_*.py",
                                          "configuration_*.py",
                                          "*processing_*.py",
                                          "readme*",
                                          "licen?e*",
                                          "notice*"},
                               [&](const char* glob) { return globMatches(glob, name); });
}

/// Whether the file is one of these models in another precision or form, as `encoder_model_fp16.onnx` is of
/// `encoder_model.onnx`. Every other decoder counts as a form of the main one.
bool isVariant(const Path& file, const std::vector<Path>& models) {
    const std::string name = fileNameOf(file);
    return name.starts_with("decoder_") || std::ranges::any_of(models, [&](const Path& model) {
               const std::string stem = model.stem().string();
               return model != file && (name.starts_with(stem + "_") || name.starts_with(stem + "."));
           });
}

/// Whether the folder's loader needs this model beside the main one. genai_config.json names each of its models.
/// Elsewhere, only a decoder has other models with it, such as a vision encoder and a table of embeddings.
bool isLoadedToo(const ModelFolder& folder, const Path& file, const std::vector<Path>& models) {
    if (!folder.isForGenai()) return fileNameOf(folder.model).starts_with("decoder_model") && !isVariant(file, models);
    const SideConfig::Json values = SideConfig::read(folder.root / "genai_config.json").root().flatten();
    return std::ranges::count(values, SideConfig::Json(file.generic_string())) > 0;
}

/// Lists the files at the top of the folder and one level below, without hidden ones. A subfolder that holds models is
/// skipped, such as an earlier export, unless it is `own`.
std::vector<Path> filesUnder(const Path& root, const Path& own) {
    std::vector<Path> files;
    for (auto entry = fs::recursive_directory_iterator(
             root, fs::directory_options::follow_directory_symlink | fs::directory_options::skip_permission_denied);
         entry != fs::recursive_directory_iterator(); ++entry) {
        const Path relative = entry->path().lexically_relative(root);
        const bool isHidden = fileNameOf(relative).starts_with('.');
        if (isHidden || entry.depth() > 0 || (relative != own && holdsModel(entry->path())))
            entry.disable_recursion_pending();
        if (!isHidden && entry->is_regular_file()) files.push_back(relative);
    }
    std::ranges::sort(files);
    return files;
}

bool isAmong(const Path& file, const std::vector<Path>& others) {
    std::error_code missing;
    return std::ranges::any_of(others, [&](const Path& other) { return fs::equivalent(file, other, missing); });
}

}  // namespace

bool namesFolderExport(const Path& source, const Path& output) {
    std::error_code missing;
    return fs::is_directory(source, missing) && !output.empty() &&
           (fs::is_directory(output, missing) || (!output.has_extension() && !fs::exists(output, missing)) ||
            !output.has_filename());
}

FolderExport::FolderExport(ModelFolder source, const Path& output, const std::vector<ModelPtr>& replaced,
                           const std::vector<Path>& inputs)
    : source_(std::move(source)), output_(output), staged_(output, OutputType::Folder) {
    for (const ModelPtr& model : replaced) {
        const Path file = relativePathOf(model->path);
        refuseOverwriting(output / file, model->path);
        rewritten_.insert(file);
        if (!model->dataFiles.empty()) rewritten_.insert(file.parent_path() / dataNameOf(*model));
        chunks_[fileNameOf(file)] = std::min<size_t>(model->dataFiles.size(), 1);
        joinsChunks_ = joinsChunks_ || model->dataFiles.size() > 1;
        fs::create_directories(stagedFileOf(*model).parent_path());
    }
    chooseFiles(replaced, inputs);
    refuseLosingFiles();
}

Path FolderExport::relativePathOf(const Path& file) const {
    return fs::absolute(file).lexically_normal().lexically_relative(fs::absolute(source_.root).lexically_normal());
}

std::string FolderExport::dataNameOf(const Model& model) {
    if (model.dataFiles.empty()) return {};
    const std::string own = fileNameOf(*model.dataFiles.begin());
    const bool isNamedAfterModel = model.dataFiles.size() == 1 && own.starts_with(model.path.stem().string());
    return isNamedAfterModel ? own : fileNameOf(model.path) + "_data";
}

void FolderExport::chooseFiles(const std::vector<ModelPtr>& replaced, const std::vector<Path>& inputs) {
    const std::vector<Path> files = filesUnder(source_.root, source_.model.parent_path());
    std::vector<Path> models;
    std::ranges::copy_if(files, std::back_inserter(models),
                         [](const Path& file) { return extensionOf(file) == ".onnx"; });
    for (const Path& file : files) {
        if (rewritten_.contains(file) || isAmong(source_.root / file, inputs)) continue;
        if (isSideFile(file)) copied_.insert(file);
        if (extensionOf(file) != ".onnx" || !isLoadedToo(source_, file, models)) continue;
        const ModelPtr other = loadModel(source_.root / file);
        copied_.insert(file);
        for (const Path& data : other->dataFiles) copied_.insert(relativePathOf(data));
        chunks_[fileNameOf(file)] = other->dataFiles.size();
    }
    std::set<Path> data;
    for (const ModelPtr& model : replaced)
        for (const Path& file : model->dataFiles) data.insert(relativePathOf(file));
    for (const Path& file : files)
        if (!copied_.contains(file) && !rewritten_.contains(file) && !data.contains(file))
            leftOut_.push_back(file.string());
}

void FolderExport::refuseLosingFiles() const {
    require(!fs::exists(output_) || fs::is_directory(output_), "cannot write a folder over this file");
    if (!fs::exists(output_)) return;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(output_)) {
        const Path file = entry.path().lexically_relative(output_);
        require((entry.is_directory() && !entry.is_symlink()) || copied_.contains(file) || rewritten_.contains(file),
                "the export replaces this folder as a whole, and would lose its {}; choose another folder, or move "
                "that file",
                file);
    }
}

/// transformers.js reads from config.json into how many files each model's external data is split.
void FolderExport::declareExternalData() const {
    const Path path = staged_.path() / "config.json";
    if (!joinsChunks_ || !fs::exists(path)) return;
    SideConfig::Json config = SideConfig::read(path).root();
    if (!config.contains("transformers.js_config") || !config["transformers.js_config"].is_object()) return;
    config["transformers.js_config"]["use_external_data_format"] = chunks_;
    writeFile(path, config.dump(2) + "\n");
}

void FolderExport::commit() {
    for (const Path& file : copied_) {
        fs::create_directories((staged_.path() / file).parent_path());
        copyFile(source_.root / file, staged_.path() / file);
    }
    declareExternalData();
    refuseLosingFiles();  // one may have appeared during a long export
    staged_.commit();
}

}  // namespace ql
