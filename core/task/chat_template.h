// Turns a conversation into tokens by the model's own chat template, which Python's Jinja renders.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/model/model.h"
#include "core/support/progress.h"
#include "core/task/task.h"
#include "core/text/tokenizer.h"

namespace ql {

struct EncodedChat {
    std::string text;
    Shape ids;
    Shape predictsReply;  // for each token, 1 if the next one belongs to a reply, and else 0
};

/// Returns the file that holds the chat template: the one that the settings name, or else chat_template.jinja,
/// chat_template.json or tokenizer_config.json among the side files. The result is empty if none has a template.
Path chatTemplateFileOf(const Model& model, const TextSettings& settings);

/// Cheap to copy, and any thread may use it.
class ChatTemplate {
public:
    /// Throws if the model has no template. `python` is as in python_tool.h.
    ChatTemplate(const Model& model, const TextSettings& settings, Tokenizer tokenizer, const std::string& python);

    /// `conversation` has `messages`, each with a `role` and a `content`, and may have `tools`. If the last turn is not
    /// the assistant's, the text ends with the opening of a reply.
    EncodedChat encode(const nlohmann::ordered_json& conversation, const Progress& progress = {}) const;
    /// Encodes a conversation that has one message, from the user.
    EncodedChat encodePrompt(const std::string& prompt, const Progress& progress = {}) const;

private:
    Path file_;
    std::string template_;
    std::map<std::string, std::string> specialTokens_;  // by the template's name for each, such as bos_token
    Tokenizer tokenizer_;
    std::shared_ptr<class PythonTool> jinja_;
};

}  // namespace ql
