#include "core/task/text_rules.h"

#include "core/support/side_config.h"
#include "core/task/side_files.h"

namespace ql {
namespace {

/// Returns the id of the special token at `key`, which is given as a string or as an object with a `content` string.
std::optional<int64_t> tokenAt(const SideConfig& config, const std::string& key, const Tokenizer& tokenizer) {
    const std::string token = config.text(key) + config.text(key + "/content");
    return token.empty() ? std::nullopt : tokenizer.idOf(token);
}

bool isLeft(const SideConfig& config, const std::string& key, bool usual) {
    const auto side = config.get<std::string>(key, usual ? "left" : "right");
    require(side == "left" || side == "right", "\"{}\" must be \"left\" or \"right\"", key.substr(1));
    return side == "left";
}

/// Whether this tokenizer class of transformers pads on the left when its files do not name a side.
bool padsLeftByDefault(std::string_view className) {
    return std::ranges::any_of(std::array{"CodeLlama", "Cohere", "Ergo", "Gemma", "Llama", "Siglip2", "XLNet"},
                               [&](const std::string& name) { return className.starts_with(name + "Tokenizer"); });
}

/// Whether the model has a GroupQueryAttention node. That operator gets each row's length and no mask, so it assumes
/// that the real tokens come first.
bool needsRightPadding(const Model& model) {
    return std::ranges::count(model.nodes, "GroupQueryAttention", &Node::op) > 0;
}

int64_t paddingOf(const Model& model, const Tokenizer& tokenizer, const SideConfig& config, const Path& tokenMap) {
    if (const auto id = tokenAt(config, "/pad_token", tokenizer)) return *id;
    if (const auto id = tokenAt(SideConfig::read(tokenMap), "/pad_token", tokenizer)) return *id;
    if (const auto id = tokenizer.idOf(tokenizer.saved().padToken)) return *id;
    // A sequence classifier may find the end of the text by looking for this id.
    const Shape given = configuredNumbers(model, "config.json", {"/pad_token_id"});
    if (!given.empty() && given[0] >= 0 && given[0] < tokenizer.size()) return given[0];
    return tokenizer.idOf("[PAD]").value_or(tokenizer.idOf("<pad>").value_or(0));
}

}  // namespace

Path tokenizerFileFor(const Model& model, const TextSettings& settings) {
    Path path = settings.tokenizer.empty() ? sideFile(model.path, "tokenizer.json") : settings.tokenizer;
    require(!path.empty(),
            "text needs a tokenizer.json, and there is none beside the model or one folder up; give --tokenizer");
    return path;
}

TextRules textRulesOf(const Model& model, const Tokenizer& tokenizer, const Path& tokenizerFile) {
    constexpr int64_t kSiglipLength = 64;  // the default of SigLIP's `max_position_embeddings`
    const auto companion = [&](std::string_view name) {
        const Path beside = fileIn(tokenizerFile.parent_path(), name);
        return beside.empty() ? sideFile(model.path, name) : beside;
    };
    const Path path = companion("tokenizer_config.json");
    const SideConfig config = SideConfig::read(path);
    const std::string className = config.text("/tokenizer_class");
    const Tokenizer::Saved& saved = tokenizer.saved();
    TextRules rules{.padding = paddingOf(model, tokenizer, config, companion("special_tokens_map.json"))};
    concerning(path, [&] {
        rules.truncatesLeft = isLeft(config, "/truncation_side", saved.truncatesLeft);
        rules.padsLeft = isLeft(config, "/padding_side", saved.padsLeft.value_or(padsLeftByDefault(className))) &&
                         !needsRightPadding(model);
        if (config.get("/add_bos_token", false)) rules.start = tokenAt(config, "/bos_token", tokenizer);
    });
    rules.padsToLimit = className.starts_with("Siglip") ||
                        SideConfig::read(sideFile(model.path, "config.json")).text("/model_type").starts_with("siglip");
    rules.showsPadding = config.has("/model_input_names") ? std::ranges::count(config.at("/model_input_names"),
                                                                               SideConfig::Json("attention_mask")) == 0
                                                          : rules.padsToLimit;

    // tokenizer.json stores whichever truncation was last used before it was saved, and transformers ignores it. So
    // that limit counts only if there is no tokenizer_config.json.
    Shape limits = path.empty() ? Shape{saved.maxTokens} : config.integers({"/model_max_length", "/max_len"});
    limits.push_back(contextLengthOf(model));
    std::erase_if(limits, [](int64_t limit) { return limit <= 0 || limit > INT32_MAX; });
    if (limits.empty() && rules.padsToLimit) limits.push_back(kSiglipLength);
    if (!limits.empty()) rules.limit = std::ranges::min(limits);
    return rules;
}

int64_t contextLengthOf(const Model& model) {
    const Shape given = configuredNumbers(
        model, "config.json",
        {"/max_position_embeddings", "/max_target_positions", "/n_positions", "/text_config/max_position_embeddings"});
    return given.empty() ? 0 : std::max<int64_t>(given[0], 0);
}

}  // namespace ql
