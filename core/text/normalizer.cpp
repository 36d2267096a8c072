#include "core/text/normalizer.h"

#include "core/text/character_map.h"
#include "core/text/pattern.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

using Step = Normalizer::Step;

template <class Map>
Step rewriting(Map map) {
    return [map = std::move(map)](Piece& piece) { piece.rewrite(map); };
}

/// Returns a step that rewrites the text one character at a time. `Write(out, character)` appends the character's
/// replacement to `out`.
template <auto Write>
Step byCharacter() {
    return rewriting([](std::string_view text) {
        std::string out;
        out.reserve(text.size());
        for (size_t at = 0; at < text.size();) Write(out, nextCharacter(text, at));
        return out;
    });
}

Step toForm(NormalForm form) {
    return rewriting([form](std::string_view text) { return inNormalForm(text, form); });
}

template <auto IsDropped>
void dropping(std::string& out, char32_t character) {
    if (!IsDropped(character)) appendCharacter(out, character);
}

void cleanForBert(std::string& out, char32_t c) {
    const bool isLayout = c == '\t' || c == '\n' || c == '\r';
    if (isLayout || (!isControl(c) && c != 0xFFFD)) appendCharacter(out, isWhiteSpace(c) ? U' ' : c);
}

/// Puts spaces around a CJK ideograph. The ranges are those of Hugging Face's `tokenizers`, which leaves out the start
/// of Extension E.
void spaceIdeograph(std::string& out, char32_t c) {
    const auto within = [c](char32_t first, char32_t last) { return c >= first && c <= last; };
    const bool isIdeograph = within(0x3400, 0x4DBF) || within(0x4E00, 0x9FFF) || within(0xF900, 0xFAFF) ||
                             within(0x20000, 0x2A6DF) || within(0x2A700, 0x2B81F) || within(0x2B920, 0x2CEAF) ||
                             within(0x2F800, 0x2FA1F);
    if (isIdeograph) out += ' ';
    appendCharacter(out, c);
    if (isIdeograph) out += ' ';
}

void cleanForNmt(std::string& out, char32_t c) {
    constexpr std::u32string_view kBlanks =
        U"\t\n\f\r\u1680\u200B\u200C\u200D\u200E\u200F\u2028\u2029\u2581\uFEFF\uFFFD";
    if (kBlanks.find(c) != std::u32string_view::npos) {
        out += ' ';
    } else if (c == 0 || (c >= ' ' && c != 0x7F && c != 0x8F && c != 0x9F)) {
        appendCharacter(out, c);
    }
}

std::vector<Step> readBert(const Setting& step) {
    std::vector<Step> steps;
    const bool lowers = step["lowercase"].flagOr(true);
    if (step["clean_text"].flagOr(true)) steps.push_back(byCharacter<cleanForBert>());
    if (step["handle_chinese_chars"].flagOr(true)) steps.push_back(byCharacter<spaceIdeograph>());
    if (step["strip_accents"].flagOr(lowers))
        steps.insert(steps.end(), {toForm({}), byCharacter<dropping<isNonspacingMark>>()});
    if (lowers) steps.push_back(rewriting(inLowerCase));
    return steps;
}

Step readStrip(const Setting& step) {
    return [left = step["strip_left"].flagOr(true), right = step["strip_right"].flagOr(true)](Piece& piece) {
        const size_t begin = left ? skipSpace(piece.text, 0) : 0, size = piece.text.size();
        piece = piece.slice(begin, right ? skipSpaceBack(piece.text, size, begin) : size);
    };
}

Step readReplace(const Setting& step) {
    return [pattern = Pattern::read(step["pattern"]), content = step["content"].shortString()](Piece& piece) {
        const std::vector<ByteRange> matches = pattern.matchesIn(piece.text);
        size_t firstCharBytes = piece.firstCharBytes;  // a replacement comes from the last character replaced
        for (const ByteRange& match : matches) {
            if (match.begin >= piece.firstCharBytes) break;
            firstCharBytes += match.end <= piece.firstCharBytes ? content.size() : 0;
            firstCharBytes -= std::min(match.end, piece.firstCharBytes) - match.begin;
        }
        piece = {replaceRanges(piece.text, matches, content), firstCharBytes};
    };
}

Step readPrecompiled(const Setting& step) {
    return [map = CharacterMap(step["precompiled_charsmap"].string())](Piece& piece) {
        const bool hadFirstChar = piece.firstCharBytes > 0;
        piece.rewrite([&](std::string_view text) { return map.apply(text); });
        // In `tokenizers`, if the first character is deleted, the next character counts as the first.
        if (hadFirstChar && piece.firstCharBytes == 0 && !piece.text.empty())
            piece.firstCharBytes = characterLength(piece.text[0]);
    };
}

std::vector<Step> readStep(std::string_view type, const Setting& step) {
    if (type == "BertNormalizer") return readBert(step);
    if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD")
        return {toForm({.isComposed = type.ends_with('C'), .isCompatible = type[2] == 'K'})};
    if (type == "Lowercase") return {rewriting(inLowerCase)};
    if (type == "StripAccents") return {byCharacter<dropping<isMark>>()};
    if (type == "Nmt") return {byCharacter<cleanForNmt>()};
    if (type == "Strip") return {readStrip(step)};
    if (type == "Replace") return {readReplace(step)};
    if (type == "Precompiled") return {readPrecompiled(step)};
    if (type == "Prepend") return {[prefix = step["prepend"].shortString()](Piece& piece) { piece.prepend(prefix); }};
    unsupported("this type is not supported");
}

}  // namespace

Normalizer::Normalizer(const Setting& stage) {
    readSteps(stage, "normalizers", [&](std::string_view type, const Setting& step) {
        for (Step& part : readStep(type, step)) steps_.push_back(std::move(part));
    });
}

Piece Normalizer::apply(Piece piece) const {
    const size_t original = piece.text.size();
    for (const Step& step : steps_) {
        if (piece.text.empty()) break;
        step(piece);
        limitGrowth(original, piece.text.size());
    }
    return piece;
}

}  // namespace ql
