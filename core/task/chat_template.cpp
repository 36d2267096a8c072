#include "core/task/chat_template.h"

#include <chrono>

#include "chat_template_source.h"
#include "core/support/python_tool.h"
#include "core/support/side_config.h"
#include "core/task/side_files.h"

namespace ql {
namespace {

/// Looks beside the tokenizer that the settings name, and then among the model's side files.
Path companionOf(const Model& model, const TextSettings& settings, std::string_view name) {
    const Path beside = settings.tokenizer.empty() ? Path() : fileIn(settings.tokenizer.parent_path(), name);
    return beside.empty() ? sideFile(model.path, name) : beside;
}

/// A JSON file has one template, or a list of named ones. The result is empty if it has neither.
std::string templateIn(const Path& file) {
    constexpr uint64_t kLargest = 1 << 20;
    if (extensionOf(file) != ".json") return concerning(file, [&] { return readFile(file, kLargest); });
    const SideConfig config = SideConfig::read(file);
    for (size_t i = 0; config.has("/chat_template") && config.at("/chat_template").is_array() &&
                       i < config.at("/chat_template").size();
         ++i)
        if (config.text(formatted("/chat_template/{}/name", i)) == "default")
            return config.text(formatted("/chat_template/{}/template", i));
    return config.text("/chat_template");
}

}  // namespace

Path chatTemplateFileOf(const Model& model, const TextSettings& settings) {
    if (!settings.chatTemplate.empty()) return settings.chatTemplate;
    for (const char* name : {"chat_template.jinja", "chat_template.json", "tokenizer_config.json"})
        if (Path file = companionOf(model, settings, name); !file.empty() && !templateIn(file).empty()) return file;
    return {};
}

ChatTemplate::ChatTemplate(const Model& model, const TextSettings& settings, Tokenizer tokenizer,
                           const std::string& python)
    : file_(chatTemplateFileOf(model, settings)),
      template_(file_.empty() ? "" : templateIn(file_)),
      tokenizer_(std::move(tokenizer)),
      jinja_(
          std::make_shared<PythonTool>(python, kChatTemplateSource, "a chat template needs Python's Jinja", "jinja2")) {
    require(
        !template_.empty(), "{}",
        file_.empty()
            ? "the model has no chat template, in chat_template.jinja or in tokenizer_config.json; give --chat-template"
            : formatted("{} holds no chat template", file_));
    for (const char* name : {"special_tokens_map.json", "tokenizer_config.json"}) {
        const SideConfig config = SideConfig::read(companionOf(model, settings, name));
        for (const auto& [key, value] : config.root().items()) {
            const SideConfig::Json& token = value.is_object() && value.contains("content") ? value["content"] : value;
            if (key.ends_with("_token") && token.is_string()) specialTokens_[key] = token.get<std::string>();
        }
    }
}

EncodedChat ChatTemplate::encode(const nlohmann::ordered_json& conversation, const Progress& progress) const {
    constexpr std::chrono::seconds kPatience{30};
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    const Progress limited{[&] {
        require(std::chrono::steady_clock::now() < deadline, "it does not finish within {} seconds", kPatience.count());
        return progress.cancelled && progress.cancelled();
    }};
    // The conversation goes as text, because a template writes the keys of a tool in their given order.
    const nlohmann::json rendered = concerning(fileNameOf(file_), [&] {
        return jinja_
            ->call({{"template", template_}, {"special tokens", specialTokens_}, {"conversation", conversation.dump()}},
                   limited)
            .fields;
    });
    EncodedChat chat{rendered.at("text")};
    const auto idsUpTo = [&](size_t bytes) {
        return tokenizer_.encode(std::string_view(chat.text).substr(0, bytes), {.addsSpecialTokens = false}).ids;
    };
    chat.ids = idsUpTo(chat.text.size());
    require(!chat.ids.empty(), "{} makes no text of it", fileNameOf(file_));
    chat.predictsReply.resize(chat.ids.size());
    const auto tokensBefore = [&](size_t bytes) {
        const Shape start = idsUpTo(bytes);
        return std::ranges::mismatch(chat.ids, start).in1 - chat.ids.begin();
    };
    for (const nlohmann::json& reply : rendered.at("replies"))
        for (int64_t i = std::max<int64_t>(tokensBefore(reply[0]), 1), end = tokensBefore(reply[1]); i < end; ++i)
            chat.predictsReply[i - 1] = 1;
    if (conversation.at("messages").back().at("role") != "assistant") chat.predictsReply.back() = 1;
    return chat;
}

EncodedChat ChatTemplate::encodePrompt(const std::string& prompt, const Progress& progress) const {
    using Json = nlohmann::ordered_json;
    tokenizer_.encode(prompt);  // refuses text that is not UTF-8
    return encode({{"messages", Json::array({{{"role", "user"}, {"content", prompt}}})}}, progress);
}

}  // namespace ql
