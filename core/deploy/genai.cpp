#include "core/deploy/genai.h"

#include <cstring>

#include "core/model/model_folder.h"
#include "core/task/side_files.h"
#include "genai_source.h"

namespace ql {

GenaiSession::GenaiSession(const Model& model, const std::string& python)
    : roles_(model),
      folder_(sideFile(model.path, "genai_config.json").parent_path().string()),
      tool_(python, kGenaiSource, "this runtime is Python's onnxruntime-genai", "onnxruntime-genai") {
    require(!folder_.empty(), "onnxruntime-genai loads a folder with a genai_config.json, and there is none");
    const std::optional<ModelFolder> folder = ModelFolder::at(folder_);
    require(folder && std::filesystem::equivalent(folder->root / folder->model, model.path),
            "the genai_config.json beside it names another model; export the whole folder, with -o FOLDER/");
    require(roles_.logits && roles_.find(Role::Tokens), "onnxruntime-genai can be asked only for the logits of tokens");
    logitsName_ = model[model.outputs()[roles_.logits.value_or(0)]].name;
    version_ = tool_.call({{"folder", folder_}}).fields.at("version");
}

std::vector<Tensor> GenaiSession::run(const Feed& feed) {
    const Tensor& tokens = feed[roles_.find(Role::Tokens).value_or(0)];
    const std::optional<size_t> mask = roles_.find(Role::Mask);
    require(tokens.dim(0) == 1 && (!mask || feed[*mask].values<int64_t>() == Shape(tokens.size(), 1)),
            "onnxruntime-genai gets one text at a time, without padding or a cache; use a batch of 1");
    const PythonTool::Reply reply =
        tool_.call({{"folder", folder_}, {"tokens", tokens.values<int64_t>()}, {"output", logitsName_}});
    milliseconds_ = reply.fields.at("ms");
    const Tensor logits(DType::Float32, reply.fields.at("shape").get<Shape>());
    std::memcpy(logits.data(), reply.bytes.data(), std::min<size_t>(logits.byteSize(), reply.bytes.size()));
    std::vector<Tensor> outputs(roles_.isCache.size());
    outputs[roles_.logits.value_or(0)] = logits;
    return outputs;
}

}  // namespace ql
