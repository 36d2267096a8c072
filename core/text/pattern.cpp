#include "core/text/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/text/regex_dialect.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <class T>
Owned<T> own(T* made, void (*release)(T*)) {
    if (made == nullptr) throw std::bad_alloc();
    return {made, release};
}

PCRE2_SPTR unitsOf(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string reasonFor(int status) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(status, message.data(), message.size());
    return reinterpret_cast<const char*>(message.data());
}

/// The PCRE2 state that one thread needs for matching. The JIT stack only reserves address space until it is used.
struct Matcher {
    static constexpr size_t kStackBytes = 64 << 20;

    Matcher() {
        pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
        pcre2_set_heap_limit(context.get(), kStackBytes >> 10);  // in KiB; applies when there is no JIT
    }

    Owned<pcre2_match_data> data = own(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    Owned<pcre2_match_context> context = own(pcre2_match_context_create(nullptr), pcre2_match_context_free);
    Owned<pcre2_jit_stack> stack{pcre2_jit_stack_create(32 << 10, kStackBytes, nullptr), pcre2_jit_stack_free};
};

std::vector<ByteRange> regexMatches(const pcre2_code* code, std::string_view text) {
    thread_local const Matcher matcher;
    // This limit stops catastrophic backtracking, but allows backtracking over the whole text a few times.
    pcre2_set_match_limit(matcher.context.get(), std::min<size_t>(1'000'000 + 16 * text.size(), UINT32_MAX));
    std::vector<ByteRange> matches;
    for (size_t from = 0; from <= text.size();) {
        const int status = pcre2_match(code, unitsOf(text), text.size(), from, PCRE2_NO_UTF_CHECK, matcher.data.get(),
                                       matcher.context.get());
        if (status == PCRE2_ERROR_NOMATCH) break;
        if (status < 0)
            unsupported("a regular expression of the tokenizer is too costly on this text: {}", reasonFor(status));
        const size_t* found = pcre2_get_ovector_pointer(matcher.data.get());
        const bool isEmpty = found[0] == found[1];
        from = found[1];
        if (!isEmpty || matches.empty() || matches.back().end != from) matches.push_back({found[0], from});
        if (isEmpty) from += from < text.size() ? characterLength(text[from]) : 1;
    }
    return matches;
}

}  // namespace

struct Pattern::Code {
    Owned<pcre2_code> compiled;
};

Pattern Pattern::regex(std::string_view expression) {
    const std::string translated = inPcre2Dialect(expression);
    int status = 0;
    size_t offset = 0;
    pcre2_code* code = pcre2_compile(unitsOf(translated), translated.size(), PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE,
                                     &status, &offset, nullptr);
    if (code == nullptr) invalid("cannot compile the regular expression '{}': {}", expression, reasonFor(status));
    Pattern pattern;
    pattern.code_ = std::make_shared<const Code>(Code{own(code, pcre2_code_free)});
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // if this fails, the interpreter gives the same matches
    return pattern;
}

Pattern Pattern::literal(std::string_view words) {
    if (words.empty()) return regex("");
    Pattern pattern;
    pattern.literal_ = words;
    return pattern;
}

Pattern Pattern::read(const Setting& setting) {
    if (const Setting expression = setting["Regex"]) return regex(expression.string());
    return literal(setting["String"].string());
}

std::vector<ByteRange> Pattern::matchesIn(std::string_view text) const {
    if (text.empty()) return {};
    if (code_) return regexMatches(code_->compiled.get(), text);
    std::vector<ByteRange> matches;
    for (size_t from = 0;;) {  // memmem takes linear time, unlike find()
        const void* found = ::memmem(text.data() + from, text.size() - from, literal_.data(), literal_.size());
        if (found == nullptr) return matches;
        const size_t begin = static_cast<const char*>(found) - text.data();
        from = begin + literal_.size();
        matches.push_back({begin, from});
    }
}

std::string Pattern::replaceIn(std::string_view text, std::string_view replacement) const {
    return replaceRanges(text, matchesIn(text), replacement);
}

std::string replaceRanges(std::string_view text, const std::vector<ByteRange>& ranges, std::string_view replacement) {
    std::string out;
    size_t done = 0;
    for (const ByteRange& range : ranges) {
        out.append(text, done, range.begin - done).append(replacement);
        done = range.end;
        limitGrowth(text.size(), out.size());
    }
    out.append(text, done);
    return out;
}

}  // namespace ql
