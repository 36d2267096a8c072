// What a model's side files say about truncating and padding its text.
#pragma once

#include "core/model/model.h"
#include "core/task/task.h"
#include "core/text/tokenizer.h"

namespace ql {

struct TextRules {
    int64_t limit = 0;  // the maximum number of tokens in a sample; 0 if no file gives one
    bool truncatesLeft = false;
    int64_t padding = 0;  // the id of the padding token
    bool padsLeft = false;
    /// The model was trained on texts that are all padded to the limit, as SigLIP is.
    bool padsToLimit = false;
    /// The tokenizer gives the model no attention mask, so the model is meant to see the padding.
    bool showsPadding = false;
    /// The BOS token that tokenizer_config.json asks for. A tokenizer.json usually adds its own.
    std::optional<int64_t> start;
};

/// Returns the tokenizer.json that the settings name, or else the model's own. Throws if there is neither.
Path tokenizerFileFor(const Model& model, const TextSettings& settings);

/// Reads the rules from tokenizer_config.json, and takes what that lacks from the tokenizer and from config.json.
/// tokenizer_config.json is looked for beside `tokenizerFile` first, and then among the model's side files.
TextRules textRulesOf(const Model& model, const Tokenizer& tokenizer, const Path& tokenizerFile);

/// Returns the model's context length in tokens, from its config.json, or 0 if that is not known.
int64_t contextLengthOf(const Model& model);

}  // namespace ql
