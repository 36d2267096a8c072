// Byte-pair encoding starts from a token for each character, and merges neighbours in the order of its list of merges.
// A heap of candidates over a linked list takes O(n log n) for a word of n characters.
#include <algorithm>
#include <queue>

#include "core/text/subword_model.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

std::pair<std::string_view, std::string_view> partsOf(const Setting& merge) {
    if (!merge.isString()) return {merge.pair().first.string(), merge.pair().second.string()};
    const std::string_view line = merge.string();
    require(std::ranges::count(line, ' ') == 1, "the merge '{}' is not two tokens with a space between", line);
    return {line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1)};
}

class Bpe {
public:
    Bpe(const Setting& model, const Vocabulary& vocabulary)
        : vocabulary_(&vocabulary),
          prefix_(model["continuing_subword_prefix"] ? model["continuing_subword_prefix"].shortString() : ""),
          suffix_(model["end_of_word_suffix"] ? model["end_of_word_suffix"].shortString() : ""),
          dropsUnknown_(!model["unk_token"]),
          fusesUnknown_(model["fuse_unk"].flagOr(false)),
          fallsBackToBytes_(model["byte_fallback"].flagOr(false)),
          prefersWholeWords_(model["ignore_merges"].flagOr(false)) {
        if (model["dropout"] && model["dropout"].number() != 0) unsupported("dropout is not supported");
        require(!model["vocab"].isList(), "expected an object in \"vocab\"");
        if (!dropsUnknown_) unknown_ = vocabulary.idOf(model["unk_token"].string());
        readMerges(model["merges"]);
    }

    void operator()(std::string_view word, std::vector<int64_t>& ids) const {
        if (const auto whole = prefersWholeWords_ ? vocabulary_->idOf(word) : std::nullopt)
            return ids.push_back(*whole);
        const size_t first = ids.size();
        appendCharacters(word, ids);
        mergeFrom(first, ids);
    }

private:
    struct Merge {
        int32_t rank, id;
    };

    static uint64_t keyOf(uint64_t left, uint64_t right) { return left << 32 | right; }

    void readMerges(const Setting& merges) {
        const auto idOf = [&](std::string_view token) {
            const auto id = vocabulary_->idOf(token);
            require(id.has_value(), "a merge needs '{}', which is not in the vocabulary", token);
            return *id;
        };
        int32_t rank = 0;
        for (const Setting& merge : merges.items()) {
            if (merge.isString() && merge.string().starts_with("#version")) continue;
            const auto [left, right] = partsOf(merge);
            require(right.starts_with(prefix_), "a merge ends in '{}', which lacks the prefix '{}'", right, prefix_);
            const int32_t leftId = idOf(left), rightId = idOf(right);
            merges_[keyOf(leftId, rightId)] = {rank++, idOf(formatted("{}{}", left, right.substr(prefix_.size())))};
        }
    }

    void appendCharacters(std::string_view word, std::vector<int64_t>& ids) const {
        // As in Hugging Face's `tokenizers`, an unknown token is held back until the next known character, so byte
        // fallback tokens from later characters may be emitted before it.
        bool hasPendingUnknown = false;
        const auto flushUnknown = [&] {
            if (std::exchange(hasPendingUnknown, false)) ids.push_back(unknownId(unknown_));
        };
        std::string token;
        for (size_t at = 0, end = 0; at < word.size(); at = end) {
            end = at + characterLength(word[at]);
            token.clear();
            if (at > 0) token += prefix_;
            token += word.substr(at, end - at);
            if (end == word.size()) token += suffix_;
            if (const auto id = vocabulary_->idOf(token)) {
                flushUnknown();
                ids.push_back(*id);
            } else if (!(fallsBackToBytes_ && vocabulary_->appendBytes(token, ids)) && !dropsUnknown_) {
                if (!fusesUnknown_) flushUnknown();
                hasPendingUnknown = true;
            }
        }
        flushUnknown();
    }

    void mergeFrom(size_t first, std::vector<int64_t>& ids) const {
        const int64_t count = ids.size() - first;
        if (count < 2) return;
        constexpr int64_t kMergedAway = -1;
        int64_t* symbols = ids.data() + first;
        struct Link {
            int64_t previous, next;
        };
        std::vector<Link> links(count);
        for (int64_t i = 0; i < count; ++i) links[i] = {i - 1, i + 1};
        const auto mergeAt = [&](int64_t at) -> const Merge* {
            if (at < 0 || symbols[at] == kMergedAway || links[at].next == count) return nullptr;
            const auto found = merges_.find(keyOf(symbols[at], symbols[links[at].next]));
            return found == merges_.end() ? nullptr : &found->second;
        };
        struct Candidate {
            Merge merge;
            int64_t at;
            bool operator<(const Candidate& other) const {  // the lowest rank is on top, then the leftmost
                return merge.rank != other.merge.rank ? merge.rank > other.merge.rank : at > other.at;
            }
        };
        std::priority_queue<Candidate> candidates;
        const auto offer = [&](int64_t at) {
            if (const Merge* merge = mergeAt(at)) candidates.push({*merge, at});
        };
        for (int64_t i = 0; i < count; ++i) offer(i);
        while (!candidates.empty()) {
            const auto [offered, at] = candidates.top();
            candidates.pop();
            const Merge* merge = mergeAt(at);
            if (merge == nullptr || merge->id != offered.id) continue;  // stale: a neighbour was merged since
            const int64_t right = links[at].next, after = links[right].next;
            symbols[at] = merge->id;
            symbols[right] = kMergedAway;
            links[at].next = after;
            if (after < count) links[after].previous = at;
            offer(links[at].previous);
            offer(at);
        }
        ids.erase(std::remove(ids.begin() + first, ids.end(), kMergedAway), ids.end());
    }

    const Vocabulary* vocabulary_;
    std::unordered_map<uint64_t, Merge> merges_;
    std::string prefix_, suffix_;
    std::optional<int32_t> unknown_;
    bool dropsUnknown_, fusesUnknown_, fallsBackToBytes_, prefersWholeWords_;
};

}  // namespace

SubwordModel readBpe(const Setting& model, const Vocabulary& vocabulary) { return Bpe(model, vocabulary); }

}  // namespace ql
