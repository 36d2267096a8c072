#include "core/model/staged_model.h"

namespace ql {
namespace {

namespace fs = std::filesystem;

/// Returns the external data files of the model at `path`, or an empty list if no model can be read there.
std::vector<Path> dataFilesOf(const Path& path) {
    try {
        const ModelPtr model = loadModel(path);
        std::vector<Path> files;
        for (const Path& file : model->dataFiles) files.push_back(file.lexically_normal());
        return files;
    } catch (const Error&) {
        return {};
    }
}

bool holdsText(const Path& path, std::string_view text) {
    constexpr uint64_t kChunkBytes = 1 << 22;
    const uint64_t size = fileSize(path);
    std::string part;
    for (uint64_t start = 0; start < size; start += kChunkBytes) {
        part.resize(std::min<uint64_t>(kChunkBytes + text.size(), size - start));
        readRange(path, start, part.size(), part.data());
        if (part.find(text) != std::string::npos) return true;
    }
    return false;
}

/// Whether any model in the folder may refer to the data file, as a copy of the replaced model would. ONNX stores a
/// location as plain text, so searching for the file's name is enough. If a model cannot be read, the answer is true.
bool mayBeReferredTo(const Path& data, const Path& folder) {
    try {
        return std::ranges::any_of(fs::directory_iterator(folder), [&](const fs::directory_entry& entry) {
            return extensionOf(entry.path()) == ".onnx" && entry.is_regular_file() &&
                   holdsText(entry.path(), data.filename().string());
        });
    } catch (const std::runtime_error&) {
        return true;
    }
}

}  // namespace

StagedModel::StagedModel(const Path& path, const Model& source, uint64_t embeddedLimit)
    : output_(path),
      requestedPath_(fs::absolute(path)),
      source_(source),
      embeddedLimit_(embeddedLimit),
      replacedData_(dataFilesOf(output_.destination())),
      dataName_(unusedPath(output_.destination(), ".data", replacedData_).filename().string()) {}

uint64_t StagedModel::write(const Model& model) {
    for (const Path& file : {path(), stagedData()}) fs::remove(file);
    const uint64_t bytes = writeModel(model, path(), embeddedLimit_, dataName_);
    require(
        !fs::exists(stagedData()) || fs::equivalent(requestedPath_.parent_path(), output_.destination().parent_path()),
        "this is a link into another folder, so the export's external data would not be found beside it; name {}",
        output_.destination());
    return bytes;
}

void StagedModel::commit() {
    output_.commit();
    const Path& model = output_.destination();
    for (const Path& data : replacedData_) {
        std::error_code ignored;
        const auto isSame = [&](const std::string& input) { return fs::equivalent(data, input, ignored); };
        // Data that is not named after the model, such as weights.bin, may serve models in any other folder.
        const bool isOwn = data != model && data.filename().string().starts_with(model.stem().string());
        if (isOwn && !isSame(source_.path) && std::ranges::none_of(source_.dataFiles, isSame) &&
            !mayBeReferredTo(data, model.parent_path()))
            fs::remove(data, ignored);
    }
}

}  // namespace ql
