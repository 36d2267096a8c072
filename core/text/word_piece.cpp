// WordPiece greedily takes the longest token at each position. If no token matches at some position, the whole word
// becomes the unknown token.
#include <algorithm>

#include "core/text/subword_model.h"
#include "core/text/trie.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

class WordPiece {
public:
    WordPiece(const Setting& model, const Vocabulary& vocabulary)
        : unknown_(vocabulary.idOf(model["unk_token"].string())) {
        if (const Setting limit = model["max_input_chars_per_word"]) longestWord_ = limit.index();
        const std::string prefix = model["continuing_subword_prefix"].stringOr("##");
        std::vector<Trie::Entry> starts, continuations;
        for (const Setting& entry : model["vocab"].members()) {
            starts.push_back({entry.key(), entry.index()});
            if (entry.key().starts_with(prefix))
                continuations.push_back({entry.key().substr(prefix.size()), entry.index()});
        }
        starts_ = Trie(std::move(starts));
        continuations_ = Trie(std::move(continuations));
    }

    void operator()(std::string_view word, std::vector<int64_t>& ids) const {
        const size_t before = ids.size();
        if (word.size() - std::ranges::count_if(word, continuesCharacter) <= longestWord_) {
            for (const Trie* tokens = &starts_;; tokens = &continuations_) {
                const Trie::Entry token = tokens->longestPrefix(word);
                if (token.key.empty()) break;
                ids.push_back(token.value);
                word.remove_prefix(token.key.size());
            }
        }
        if (word.empty()) return;
        ids.resize(before);
        ids.push_back(unknownId(unknown_));
    }

private:
    Trie starts_, continuations_;
    std::optional<int32_t> unknown_;
    size_t longestWord_ = 100;  // characters
};

}  // namespace

SubwordModel readWordPiece(const Setting& model, const Vocabulary& vocabulary) { return WordPiece(model, vocabulary); }

}  // namespace ql
