#include "core/text/regex_dialect.h"

#include <algorithm>
#include <array>

#include "kernels/error.h"

namespace ql {
namespace {

constexpr std::string_view kWordMembers = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc})";
// Outside a character class, Oniguruma's \w also matches Latin-1's superscripts and fractions.
constexpr std::string_view kWord = R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\xB2\xB3\xB9\xBC-\xBE])";

bool isAlphanumeric(char c) { return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

/// Refuses the syntax that Oniguruma and PCRE2 read differently, or that is not translated: `&&`, POSIX brackets, a
/// negated class within a class, `{n,m}+`, `{n}?`, flags other than `i`, backreferences, and rare escapes such as `\h`.
class Translator {
public:
    explicit Translator(std::string_view expression) : rest_(expression) {}

    std::string run() {
        while (!rest_.empty()) {
            if (rest_[0] == '\\' && rest_.size() > 1) {
                escape();
            } else if (depth_ > 0) {
                classMember();
            } else {
                outsideClass();
            }
        }
        return out_;
    }

private:
    [[noreturn]] static void refuse(std::string_view syntax) {
        unsupported("'{}' in a regular expression is not supported", syntax);
    }

    std::string_view take(size_t count) {
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    void escape() {
        const std::string_view whole = take(2);
        const char letter = whole[1];
        if (letter == 's' || letter == 'S') {  // PCRE2's \s also matches U+180E
            out_ += letter == 's' ? "\\p{White_Space}" : "\\P{White_Space}";
        } else if (letter == 'w') {
            out_ += depth_ > 0 ? kWordMembers : kWord;
        } else if (letter == 'W' && depth_ == 0) {
            out_ += formatted("[^{}", kWord.substr(1));
        } else if (letter == 'b' && depth_ == 0) {
            out_ += formatted("(?(?<={})(?!{})|(?={}))", kWord, kWord, kWord);
        } else if (letter == 'u') {
            out_ += formatted("\\x{{{}}}", take(4));
        } else if (letter == 'v') {
            out_ += "\\x0B";
        } else if ((letter == 'p' || letter == 'P') && rest_.starts_with('{')) {
            property(whole);
        } else if (letter == 'x' && rest_.starts_with('{')) {
            out_ += formatted("{}{}", whole, take(rest_.find('}') + 1));
        } else if (letter == 'x' && !rest_.empty() && rest_[0] > '7') {  // Oniguruma reads a byte, PCRE2 a character
            refuse(formatted("{}80 and above", whole));
        } else if (!isAlphanumeric(letter) || std::string_view("AzZdDtnrfaex").find(letter) != std::string_view::npos) {
            out_ += whole;
        } else {
            refuse(whole);
        }
    }

    /// Translates \p{...} or \P{...}. In PCRE2, a bare script name also matches the punctuation that is used with the
    /// script, so the name gets the prefix `sc:`.
    void property(std::string_view escape) {
        constexpr std::array<std::string_view, 2> kOthers = {"{Alphabetic}", "{White_Space}"};
        const std::string_view name = take(rest_.find('}') + 1);
        const bool isScript = name.size() > 4 && std::ranges::find(kOthers, name) == kOthers.end();
        out_ += isScript ? formatted("{}{{sc:{}", escape, name.substr(1)) : formatted("{}{}", escape, name);
    }

    /// Translates one character inside a character class. PCRE2 has no nested classes, so an inner class is merged into
    /// the outer one.
    void classMember() {
        for (const std::string_view syntax : {"&&", "[^", "[:"})
            if (rest_.starts_with(syntax)) refuse(formatted("[{}", syntax));
        const char c = take(1)[0];
        depth_ += c == '[' ? 1 : c == ']' ? -1 : 0;
        if (c == '[' || (c == ']' && depth_ > 0)) {
            if (rest_.starts_with('-') || rest_.starts_with('^')) out_ += '\\';
        } else {
            out_ += c;
        }
    }

    void outsideClass() {
        if (rest_.starts_with('[')) {
            depth_ = 1;
            out_ += take(rest_.starts_with("[^") ? 2 : 1);
            if (rest_.starts_with(']')) out_ += take(1);
            return;
        }
        if (rest_.starts_with("(*")) refuse("(*");
        if (rest_.starts_with("(?")) {
            constexpr std::array<std::string_view, 6> kGroups = {"(?:", "(?=", "(?!", "(?<", "(?>", "(?i:"};
            const bool isLeadingFlag = out_.empty() && rest_.starts_with("(?i)");
            if (!isLeadingFlag && std::ranges::none_of(kGroups, [&](auto group) { return rest_.starts_with(group); }))
                refuse(rest_.substr(0, rest_.size() > 2 && rest_[2] > ' ' && rest_[2] <= '~' ? 3 : 2));
        }
        if (rest_.starts_with("}+")) refuse("{n,m}+");  // a repeated interval in Oniguruma, but possessive in PCRE2
        if (rest_.starts_with('{') &&
            rest_.substr(std::min(rest_.find_first_not_of("0123456789", 1), rest_.size())).starts_with("}?"))
            refuse("{n}?");  // optional in Oniguruma, but lazy in PCRE2
        out_ += take(1);
    }

    std::string_view rest_;
    std::string out_;
    int depth_ = 0;  // the nesting depth of character classes
};

}  // namespace

std::string inPcre2Dialect(std::string_view expression) {
    constexpr size_t kLongest = 1 << 16;
    if (expression.size() > kLongest) unsupported("a regular expression of over {} bytes is not supported", kLongest);
    return Translator(expression).run();
}

}  // namespace ql
