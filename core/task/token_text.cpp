#include "core/task/token_text.h"

#include "core/support/csv.h"
#include "core/support/side_config.h"
#include "core/task/side_files.h"
#include "core/text/tokenizer.h"

namespace ql {

DecodeTokens tokenDecoderOf(const Model& model) {
    const Path file = sideFile(model.path, "tokenizer.json");
    if (file.empty()) return nullptr;
    try {
        return std::bind_front(&Tokenizer::decode, Tokenizer::load(file));
    } catch (const Error&) {
        return nullptr;  // no figure depends on it, and tokens are then shown by their numbers
    }
}

DecodeTokens ctcDecoderOf(const Model& model) {
    const SideConfig config = SideConfig::read(sideFile(model.path, "config.json"));
    const Path file = sideFile(model.path, "vocab.json");
    if (!config.text("/architectures/0").ends_with("ForCTC") || file.empty()) return nullptr;
    const SideConfig vocabulary = SideConfig::read(file);
    const std::string between =
        SideConfig::read(sideFile(model.path, "tokenizer_config.json")).text("/word_delimiter_token");
    std::map<int64_t, std::string> letters;
    for (const auto& [token, id] : vocabulary.root().items()) {
        require(id.is_number_integer(), "{}: it must give each token's id, for one language", file);
        const bool isSpecial = token.size() > 2 && (token.starts_with('<') || token.starts_with('['));
        if (!isSpecial) letters[id.get<int64_t>()] = token == (between.empty() ? "|" : between) ? " " : token;
    }
    letters.erase(config.get<int64_t>("/pad_token_id", -1));  // the blank
    return [letters](std::span<const int64_t> frames) {
        std::string text;
        for (size_t i = 0; i < frames.size(); ++i)
            if ((i == 0 || frames[i] != frames[i - 1]) && letters.contains(frames[i])) text += letters.at(frames[i]);
        return trimmed(text);
    };
}

}  // namespace ql
