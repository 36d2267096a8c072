#include "core/text/pre_tokenizer.h"

#include <array>

#include "core/text/pattern.h"
#include "core/text/spelling.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

using Step = PreTokenizer::Step;
using Finder = std::function<std::vector<ByteRange>(std::string_view)>;

/// What a split does with each delimiter. The values are those of "behavior" in tokenizer.json.
enum class Behavior : uint8_t { Removed, Isolated, MergedWithPrevious, MergedWithNext, Contiguous };

Behavior behaviorNamed(std::string_view name) {
    constexpr std::array<std::string_view, 5> kNames = {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext",
                                                        "Contiguous"};
    const auto found = std::ranges::find(kNames, name);
    if (found == kNames.end()) unsupported("the behavior '{}' is not supported", name);
    return static_cast<Behavior>(found - kNames.begin());
}

bool joins(Behavior behavior, bool leftIsDelimiter, bool rightIsDelimiter) {
    switch (behavior) {
        case Behavior::MergedWithPrevious: return !leftIsDelimiter && rightIsDelimiter;
        case Behavior::MergedWithNext: return leftIsDelimiter && !rightIsDelimiter;
        case Behavior::Contiguous: return leftIsDelimiter == rightIsDelimiter;
        default: return false;
    }
}

/// Returns a step that splits at delimiters. The delimiters are the ranges that `find` returns or, if `isInverted`, the
/// text between those ranges.
Step splitting(Finder find, Behavior behavior, bool isInverted = false) {
    return [find = std::move(find), behavior, isInverted](const Piece& piece, std::vector<Piece>& out) {
        ByteRange part;
        bool endsInDelimiter = false;
        const auto flush = [&] {
            if (part.begin < part.end && (!endsInDelimiter || behavior != Behavior::Removed))
                out.push_back(piece.slice(part.begin, part.end));
            part.begin = part.end;
        };
        const auto extend = [&](size_t end, bool isDelimiter) {
            if (!joins(behavior, endsInDelimiter, isDelimiter)) flush();
            part.end = end;
            endsInDelimiter = isDelimiter;
        };
        for (const ByteRange& match : find(piece.text)) {
            if (match.begin > part.end) extend(match.begin, isInverted);
            extend(match.end, !isInverted);
        }
        if (part.end < piece.text.size()) extend(piece.text.size(), isInverted);
        flush();
    };
}

Finder matchesOf(Pattern pattern) {
    return [pattern = std::move(pattern)](std::string_view text) { return pattern.matchesIn(text); };
}

Finder charactersWhere(bool (*isWanted)(char32_t)) {
    return [isWanted](std::string_view text) {
        std::vector<ByteRange> found;
        for (size_t begin = 0, end = 0; begin < text.size(); begin = end)
            if (isWanted(nextCharacter(text, end))) found.push_back({begin, end});
        return found;
    };
}

std::vector<Step> readByteLevel(const Setting& step) {
    constexpr std::string_view kGpt2Words =
        R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
    std::vector<Step> steps;
    if (step["add_prefix_space"].flagOr(true)) {
        steps.emplace_back([](Piece piece, std::vector<Piece>& out) {
            if (!piece.text.starts_with(' ')) piece.prepend(" ");
            out.push_back(std::move(piece));
        });
    }
    if (step["use_regex"].flagOr(true))
        steps.push_back(splitting(matchesOf(Pattern::regex(kGpt2Words)), Behavior::Isolated));
    steps.emplace_back([](Piece piece, std::vector<Piece>& out) {
        piece.rewrite(toByteLevel);
        out.push_back(std::move(piece));
    });
    return steps;
}

std::vector<Step> readMetaspace(const Setting& step) {
    const Metaspace meta(step);
    std::vector<Step> steps;
    steps.emplace_back([meta, space = Pattern::literal(" ")](Piece piece, std::vector<Piece>& out) {
        piece.rewrite([&](std::string_view text) { return space.replaceIn(text, meta.replacement); });
        const bool prepends = meta.prepend == Metaspace::Prepend::Always ||
                              (meta.prepend == Metaspace::Prepend::First && piece.firstCharBytes > 0);
        if (prepends && !piece.text.starts_with(meta.replacement)) piece.prepend(meta.replacement);
        out.push_back(std::move(piece));
    });
    if (step["split"].flagOr(true))
        steps.push_back(splitting(matchesOf(Pattern::literal(meta.replacement)), Behavior::MergedWithNext));
    return steps;
}

std::vector<Step> readStep(std::string_view type, const Setting& step) {
    const Step atSpaces = splitting(charactersWhere(isWhiteSpace), Behavior::Removed);
    if (type == "WhitespaceSplit") return {atSpaces};
    if (type == "Whitespace") return {atSpaces, splitting(charactersWhere(isWordCharacter), Behavior::Contiguous)};
    if (type == "BertPreTokenizer") return {atSpaces, splitting(charactersWhere(isPunctuation), Behavior::Isolated)};
    if (type == "Punctuation")
        return {splitting(charactersWhere(isPunctuation), behaviorNamed(step["behavior"].stringOr("Isolated")))};
    if (type == "Digits")
        return {splitting(charactersWhere(isNumeric),
                          step["individual_digits"].flagOr(false) ? Behavior::Isolated : Behavior::Contiguous)};
    if (type == "Split")
        return {splitting(matchesOf(Pattern::read(step["pattern"])), behaviorNamed(step["behavior"].string()),
                          step["invert"].flagOr(false))};
    if (type == "ByteLevel") return readByteLevel(step);
    if (type == "Metaspace") return readMetaspace(step);
    unsupported("this type is not supported");
}

}  // namespace

PreTokenizer::PreTokenizer(const Setting& stage) {
    readSteps(stage, "pretokenizers", [&](std::string_view type, const Setting& step) {
        for (Step& part : readStep(type, step)) steps_.push_back(std::move(part));
    });
}

std::vector<Piece> PreTokenizer::split(Piece piece) const {
    const size_t original = piece.text.size();
    std::vector<Piece> pieces, parts;
    pieces.push_back(std::move(piece));
    for (const Step& step : steps_) {
        for (Piece& whole : pieces) step(std::move(whole), parts);
        pieces.swap(parts);
        parts.clear();
        size_t size = 0;
        for (const Piece& part : pieces) size += part.text.size();
        limitGrowth(original, size);
    }
    return pieces;
}

}  // namespace ql
