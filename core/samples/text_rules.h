// What a model's side files say about truncating and padding its text.
#pragma once

#include "core/model/model.h"
#include "core/text/tokenizer.h"

namespace ql {

struct TextRules {
    int64_t limit = 0;  // the most tokens of a sample; 0 if no file gives one
    bool truncatesLeft = false;
    int64_t padding = 0;  // the token's id
    bool padsLeft = false;
    /// The model was trained on texts that are all padded to the limit, as SigLIP is.
    bool padsToLimit = false;
    /// The tokenizer gives the model no attention mask, so the model is meant to see the padding.
    bool showsPadding = false;
    /// The BOS token that tokenizer_config.json asks for. A tokenizer.json usually adds its own.
    std::optional<int64_t> start;
};

/// From tokenizer_config.json, which is looked for beside `tokenizerFile` first; then from the tokenizer itself, and
/// from config.json.
TextRules textRulesOf(const Model& model, const Tokenizer& tokenizer, const Path& tokenizerFile);

/// The most tokens that the model's config.json allows; 0 if that is not known.
int64_t contextLengthOf(const Model& model);

}  // namespace ql
