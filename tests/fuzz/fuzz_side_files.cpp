// Reads the bytes as a preprocessor_config.json, and as each other side file of a language model.
#include <fstream>

#include "core/model/onnx_file.h"
#include "core/task/preprocessor.h"
#include "core/task/side_files.h"
#include "tests/fuzz/harness.h"

namespace ql::fuzz {

void tryBytes(std::string_view bytes) {
    static const Path kFolder = std::filesystem::temp_directory_path() / "text";
    static const ModelPtr kModel = [] {
        using Copy = std::filesystem::copy_options;
        std::filesystem::copy("text", kFolder, Copy::recursive | Copy::overwrite_existing);
        return loadModel(kFolder / "model.onnx");
    }();
    static const ModelPtr kPictureModel = loadModel("picture/model.onnx");
    attempt([&] {
        const Preparation read = readPreprocessor(fileOf(bytes, ".json"));
        if (read.sound) read.sound->describe();
        if (read.preprocessing) openSamples(kPictureModel, {.source = "picture/samples", .preparation = read}).read(0);
    });
    for (const char* name : {"config.json", "genai_config.json", "tokenizer_config.json"})
        std::ofstream(kFolder / name, std::ios::binary) << bytes;
    attempt([] { classNamesOf(*kModel); });
    openSamples(kModel, {.source = (kFolder / "text.txt").string()});
}

}  // namespace ql::fuzz
