#include "core/samples/running_tokens.h"

#include <algorithm>

#include "core/text/unicode.h"
#include "kernels/error.h"

namespace ql {
namespace {

constexpr size_t kPiece = 1 << 16;  // bytes that are encoded at once
constexpr size_t kContext = 64;     // bytes of context that are encoded on each side of a cut

/// Moves the byte offset `at` back to the start of the UTF-8 character that contains it.
size_t characterAt(std::string_view words, size_t at) {
    while (at > 0 && at < words.size() && continuesCharacter(words[at])) --at;
    return at;
}

}  // namespace

RunningTokens::RunningTokens(Tokenizer tokenizer)
    : tokenizer_(std::move(tokenizer)), file_(std::tmpfile(), std::fclose) {
    if (!file_) fail(ErrorKind::Io, "cannot make a temporary file for the tokens");
}

void RunningTokens::append(std::string_view words) {
    constexpr int kTries = 64;
    const size_t searched = std::max(pending_.size(), kPiece) - kContext;
    pending_ += words;
    if (pending_.size() < kPiece) return;
    // Look for a cut just before white space. Accept it only if the tokens on its left stay the same when the text on
    // its right is included.
    int tries = 0;
    for (size_t cut = pending_.size() - kContext; cut > searched && tries < kTries; --cut) {
        if ((pending_[cut] != ' ' && pending_[cut] != '\n') || static_cast<unsigned char>(pending_[cut - 1]) <= ' ')
            continue;
        ++tries;
        const std::string_view all = pending_;
        const size_t start = characterAt(all, cut - kContext);
        const std::vector<int64_t> left = plainIds(all.substr(start, cut - start));
        if (std::ranges::mismatch(left, plainIds(all.substr(start, characterAt(all, cut + kContext) - start))).in1 !=
            left.end())
            continue;
        encodeUpTo(cut);
        pending_.erase(0, start);
        context_ = cut - start;
        return;
    }
}

void RunningTokens::finish() {
    encodeUpTo(pending_.size());
    pending_ = {};
}

void RunningTokens::encodeUpTo(size_t end) {
    const std::string_view all = pending_;
    const std::vector<int64_t> ids = plainIds(all.substr(0, end));
    store(std::span(ids).subspan(std::min(context_ > 0 ? plainIds(all.substr(0, context_)).size() : 0, ids.size())));
}

void RunningTokens::store(std::span<const int64_t> ids) {
    if (ids.empty()) return;
    if (std::fwrite(ids.data(), sizeof(int64_t), ids.size(), file_.get()) != ids.size() ||
        std::fflush(file_.get()) != 0)
        fail(ErrorKind::Io, "cannot write the tokens to a temporary file");
    size_ += std::ssize(ids);
}

std::vector<int64_t> RunningTokens::read(int64_t first, int64_t count) const {
    const std::scoped_lock lock(reading_);
    std::vector<int64_t> ids(count);
    if (std::fseek(file_.get(), first * static_cast<int64_t>(sizeof(int64_t)), SEEK_SET) != 0 ||
        std::fread(ids.data(), sizeof(int64_t), ids.size(), file_.get()) != ids.size())
        fail(ErrorKind::Io, "cannot read the tokens from their temporary file");
    return ids;
}

}  // namespace ql
