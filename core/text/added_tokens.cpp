#include "core/text/added_tokens.h"

#include "core/text/unicode.h"

namespace ql {
namespace {

bool touchesWord(std::string_view text, size_t begin, size_t end) {
    const auto isWordAt = [&](size_t at) { return isWordCharacter(nextCharacter(text, at)); };
    return (begin > 0 && isWordAt(characterBefore(text, begin))) || (end < text.size() && isWordAt(end));
}

}  // namespace

AddedTokens::AddedTokens(const Setting& list, const Vocabulary& model, const Normalizer& normalizer) {
    if (!list) return;
    int32_t nextId = model.count();
    for (const Setting& entry : list.items()) {
        const std::string& content = entry["content"].string();
        if (content.empty()) continue;
        const auto known = idOf(content) ? idOf(content) : model.idOf(content);
        const int32_t id = known ? *known : nextId++;
        const bool isSpecial = entry["special"].flagOr(false), isNormalized = entry["normalized"].flagOr(!isSpecial);
        vocabulary_.add(content, id);
        if (isSpecial) special_.insert(id);
        tokens_[id] = {.spelling = isNormalized ? normalizer.apply({content}).text : content,
                       .isNormalized = isNormalized,
                       .isSingleWord = entry["single_word"].flagOr(false),
                       .stripsLeft = entry["lstrip"].flagOr(false),
                       .stripsRight = entry["rstrip"].flagOr(false)};
    }
    std::vector<Trie::Entry> raw, normalized;
    for (const auto& [id, token] : tokens_)
        (token.isNormalized ? normalized : raw).push_back({token.spelling, static_cast<int32_t>(id)});
    // If several tokens normalize to the same text, the lowest id wins, because the trie keeps the last.
    std::ranges::sort(normalized, std::greater(), &Trie::Entry::value);
    raw_ = Trie(std::move(raw));
    normalized_ = Trie(std::move(normalized));
}

const std::string* AddedTokens::tokenOf(int64_t id) const {
    const auto found = tokens_.find(id);
    return found == tokens_.end() ? nullptr : &found->second.spelling;
}

void AddedTokens::cut(const Piece& piece, bool isNormalized, std::vector<int64_t>& ids,
                      const std::function<void(Piece)>& between) const {
    const Trie& trie = isNormalized ? normalized_ : raw_;
    const std::string_view text = piece.text;
    size_t done = 0, spaceEnd = 0;  // spaceEnd avoids rescanning a run of spaces for each token within it
    for (size_t at = 0; at < text.size();) {
        const Trie::Entry match = trie.longestPrefix(text.substr(at));
        size_t begin = at, end = at + match.key.size();
        at = std::max(end, at + 1);
        if (match.key.empty()) continue;
        const Token& token = tokens_.at(match.value);
        if (token.isSingleWord && touchesWord(text, begin, end)) continue;
        if (token.stripsLeft) begin = std::max(done, skipSpaceBack(text, begin, done));
        if (token.stripsRight) end = spaceEnd = skipSpace(text, std::max(end, spaceEnd));
        if (done < begin) between(piece.slice(done, begin));
        if (begin < end) ids.push_back(match.value);
        done = end;
    }
    if (done < text.size()) between(piece.slice(done, text.size()));
}

}  // namespace ql
