// Reads the bytes as each file that describes a model's folder: its parts, its chat template, and how it decodes.
#include <fstream>

#include "core/model/onnx_file.h"
#include "core/project/folder_export.h"
#include "core/task/chat_template.h"
#include "core/task/seq2seq.h"
#include "core/task/token_text.h"
#include "tests/fuzz/harness.h"

namespace ql::fuzz {

void tryBytes(std::string_view bytes) {
    static const Path kFolder = std::filesystem::temp_directory_path() / "model";
    static const ModelPair kModels = [] {
        using Copy = std::filesystem::copy_options;
        std::filesystem::copy("model", kFolder, Copy::recursive | Copy::overwrite_existing);
        return ModelPair{loadModel(kFolder / "onnx/encoder_model.onnx"),
                         loadModel(kFolder / "onnx/decoder_model_merged.onnx")};
    }();
    for (const char* name : {"config.json", "generation_config.json", "genai_config.json", "vocab.json",
                             "chat_template.json", "tokenizer_config.json", "special_tokens_map.json"})
        std::ofstream(kFolder / name, std::ios::binary) << bytes;
    attempt([] {
        const Seq2Seq decoding(kModels, {});
        decoding.textOf(decoding.opening());
    });
    attempt([] {
        if (const DecodeTokens decode = ctcDecoderOf(*kModels.encoder)) decode(Shape{0, 1, 1, 2, 0, 3, 1000});
    });
    attempt([] { chatTemplateFileOf(*kModels.decoder, {}); });
    if (const std::optional<ModelFolder> folder = ModelFolder::at(kFolder))
        const FolderExport output(*folder, kFolder.parent_path() / "export", {kModels.encoder, kModels.decoder}, {});
}

}  // namespace ql::fuzz
