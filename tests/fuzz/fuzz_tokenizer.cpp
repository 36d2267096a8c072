// Reads a tokenizer.json, and encodes and decodes text with it. The text follows the first zero byte.
#include "core/text/tokenizer.h"
#include "core/text/unicode.h"
#include "tests/fuzz/harness.h"

namespace ql::fuzz {

void tryBytes(std::string_view bytes) {
    const std::string_view json = bytes.substr(0, bytes.find('\0'));
    const std::string_view text = bytes.substr(std::min(json.size() + 1, bytes.size()));
    const Tokenizer tokenizer = Tokenizer::load(fileOf(json, ".json"));
    const auto decode = [&](const std::vector<int64_t>& ids) {
        const std::string decoded = tokenizer.decode(ids);
        if (validUtf8Length(decoded) != decoded.size()) std::abort();
    };
    attempt([&] { decode({0, 1, 2, 3, -1, tokenizer.size() - 1, tokenizer.size()}); });
    attempt([&] { decode(tokenizer.encode(text).ids); });
    constexpr int64_t kMost = 9;
    const Encoding pair = tokenizer.encodePair(text, "the café", {.maxTokens = kMost});
    if (pair.ids.size() > kMost || pair.ids.size() != pair.typeIds.size()) std::abort();
}

}  // namespace ql::fuzz
