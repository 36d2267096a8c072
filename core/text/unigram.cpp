// Unigram splits a word into the tokens whose scores have the greatest sum, using the Viterbi algorithm.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/text/subword_model.h"
#include "core/text/trie.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

/// Reproduces how Hugging Face's `tokenizers` parses a score: it rounds the digits to a double and divides by a power
/// of ten, which is often one bit off. That bit breaks ties between splits that have the same tokens in a different
/// order, as in a row of dashes.
double withDoubleRounding(double score) {
    std::array<char, 24> buffer{};
    const auto [end, failure] =
        std::to_chars(buffer.data(), buffer.data() + buffer.size(), score, std::chars_format::fixed);
    if (failure != std::errc()) return score;
    std::string digits(buffer.data(), end);
    const size_t point = digits.find('.');
    if (point == std::string::npos) return score;
    digits.erase(point, 1);
    return numberIn<double>(digits).value() / std::pow(10.0, digits.size() - point);
}

class Unigram {
public:
    Unigram(const Setting& model, const Vocabulary& vocabulary)
        : vocabulary_(&vocabulary), fallsBackToBytes_(model["byte_fallback"].flagOr(false)) {
        constexpr double kUnknownPenalty = 10;  // the value that SentencePiece uses
        std::vector<Trie::Entry> entries;
        for (const Setting& entry : model["vocab"].items()) {
            const auto [token, score] = entry.pair();
            entries.push_back({token.string(), static_cast<int32_t>(scores_.size())});
            scores_.push_back(withDoubleRounding(score.number()));
        }
        require(!scores_.empty(), "the vocabulary is empty");
        tokens_ = Trie(std::move(entries));
        unknownScore_ = std::ranges::min(scores_) - kUnknownPenalty;
        if (model["unk_id"]) unknown_ = model["unk_id"].index();
        require(unknown_.value_or(0) < scores_.size(), "\"unk_id\" is not in the vocabulary");
    }

    void operator()(std::string_view word, std::vector<int64_t>& ids) const {
        const std::vector<Ending> best = bestEndings(word);
        const size_t first = ids.size();
        for (size_t end = word.size(), begin = 0; end > 0; end = begin) {  // backwards
            begin = end - best[end].length;
            if (best[end].id != unknown_) {
                ids.push_back(best[end].id);
                continue;
            }
            while (begin > 0 && best[begin].id == unknown_) begin -= best[begin].length;
            const std::string_view run = word.substr(begin, end - begin);
            const size_t before = ids.size();
            const auto id = vocabulary_->idOf(run);
            if (id || !fallsBackToBytes_ || !vocabulary_->appendBytes(run, ids)) ids.push_back(id.value_or(*unknown_));
            std::reverse(ids.begin() + before, ids.end());
        }
        std::reverse(ids.begin() + first, ids.end());
    }

private:
    /// The last token of the best split of the word up to some byte offset, with the total score of that split.
    struct Ending {
        double score = 0;
        int32_t id = 0;
        uint32_t length = 0;  // in bytes; 0 until some split reaches this offset
    };

    std::vector<Ending> bestEndings(std::string_view word) const {
        std::vector<Ending> best(word.size() + 1);
        for (size_t at = 0; at < word.size();) {
            const auto improves = [&](size_t length, double score) {
                return best[at + length].length == 0 || best[at].score + score > best[at + length].score;
            };
            const auto take = [&](size_t length, double score, int32_t id) {
                best[at + length] = {best[at].score + score, id, static_cast<uint32_t>(length)};
            };
            const size_t step = characterLength(word[at]);
            bool isKnown = false;
            tokens_.forEachPrefix(word.substr(at), [&](size_t length, int32_t id) {
                isKnown = isKnown || length == step;
                if (improves(length, scores_[id])) take(length, scores_[id], id);
            });
            if (!isKnown && improves(step, unknownScore_)) take(step, unknownScore_, unknownId(unknown_));
            at += step;
        }
        return best;
    }

    const Vocabulary* vocabulary_;
    Trie tokens_;
    std::vector<double> scores_;
    std::optional<int32_t> unknown_;
    double unknownScore_ = 0;
    bool fallsBackToBytes_;
};

}  // namespace

SubwordModel readUnigram(const Setting& model, const Vocabulary& vocabulary) { return Unigram(model, vocabulary); }

}  // namespace ql
