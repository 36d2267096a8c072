// Encoding extracts the added tokens, normalizes the remaining text, extracts the added tokens that match normalized
// text, splits what is left into words, and passes each word to the subword model. Truncation and the post-processor's
// special tokens come last.
#include "core/text/tokenizer.h"

#include "core/text/added_tokens.h"
#include "core/text/decoder.h"
#include "core/text/post_processor.h"
#include "core/text/pre_tokenizer.h"
#include "core/text/subword_model.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

Tokenizer::Saved savedIn(const Setting& root) {
    Tokenizer::Saved saved;
    if (const Setting truncation = root["truncation"]) {
        saved.maxTokens = truncation["max_length"].index();
        saved.truncatesLeft = truncation["direction"].stringOr("") == "Left";
    }
    if (const Setting padding = root["padding"]) {
        saved.padsLeft = padding["direction"].stringOr("") == "Left";
        saved.padToken = padding["pad_token"].stringOr("");
    }
    return saved;
}

}  // namespace

struct Tokenizer::Stages {
    explicit Stages(const Setting& root)
        : vocabulary(root["model"]["vocab"]),
          model(readSubwordModel(root["model"], vocabulary)),
          normalizer(root["normalizer"]),
          added(root["added_tokens"], vocabulary, normalizer),
          preTokenizer(root["pre_tokenizer"]),
          postProcessor(root["post_processor"]),
          decoder(root["decoder"]),
          saved(savedIn(root)) {}
    Stages(const Stages&) = delete;  // the model points to the vocabulary
    Stages& operator=(const Stages&) = delete;

    std::vector<int64_t> idsOf(std::string_view input) const {
        const size_t valid = validUtf8Length(input);
        require(valid == input.size(), "the text is not valid UTF-8 at byte {}", valid);
        std::vector<int64_t> ids;
        if (input.empty()) return ids;
        added.cut({std::string(input), characterLength(input[0])}, false, ids, [&](Piece raw) {
            added.cut(normalizer.apply(std::move(raw)), true, ids, [&](Piece plain) {
                for (const Piece& word : preTokenizer.split(std::move(plain))) model(word.text, ids);
            });
        });
        return ids;
    }

    Vocabulary vocabulary;
    SubwordModel model;
    Normalizer normalizer;
    AddedTokens added;
    PreTokenizer preTokenizer;
    PostProcessor postProcessor;
    Decoder decoder;
    Saved saved;
};

Tokenizer Tokenizer::load(const Path& path) {
    constexpr uint64_t kLargest = 128'000'000;  // a vocabulary of 262,144 with its merges takes 33 MB
    return concerning(path, [&] {
        const SettingFile file(readFile(path, kLargest));
        const std::string version = file.root()["version"].stringOr("1.0");
        if (version != "1.0") unsupported("version '{}' of tokenizer.json is not supported", version);
        return Tokenizer(std::make_shared<const Stages>(file.root()));
    });
}

Encoding Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
    return stages_->postProcessor.apply(stages_->idsOf(text), std::nullopt, options);
}

Encoding Tokenizer::encodePair(std::string_view first, std::string_view second, const EncodeOptions& options) const {
    const std::vector<int64_t> firstIds = stages_->idsOf(first), secondIds = stages_->idsOf(second);
    return stages_->postProcessor.apply(firstIds, secondIds, options);
}

std::string Tokenizer::decode(std::span<const int64_t> ids) const {
    Decoder::Tokens tokens;
    for (const int64_t id : ids) {
        const std::string* token = stages_->added.tokenOf(id);
        if (token == nullptr) token = stages_->vocabulary.tokenOf(id);
        if (token != nullptr) tokens.push_back(*token);
    }
    return stages_->decoder.apply(std::move(tokens));
}

std::optional<int64_t> Tokenizer::idOf(std::string_view token) const {
    const auto added = stages_->added.idOf(token);
    return added ? added : stages_->vocabulary.idOf(token);
}

bool Tokenizer::isSpecial(int64_t id) const { return stages_->added.isSpecial(id); }
int64_t Tokenizer::size() const { return std::max(stages_->vocabulary.end(), stages_->added.end()); }
const Tokenizer::Saved& Tokenizer::saved() const { return stages_->saved; }

}  // namespace ql
