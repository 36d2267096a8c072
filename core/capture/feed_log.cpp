#include "core/capture/feed_log.h"

#include <cerrno>
#include <system_error>

namespace ql {
namespace {

void check(bool succeeded) {
    if (!succeeded)
        fail(ErrorKind::Io, "cannot write the list of feeds to a temporary file: {}",
             std::generic_category().message(errno));
}

}  // namespace

FeedLog::FeedLog() : file_(std::tmpfile(), std::fclose) { check(file_ != nullptr); }

void FeedLog::add(const CapturedFeed& feed) {
    const std::array<uint64_t, 3> numbers{feed.index, feed.source.size(), feed.hash.size()};
    const std::string words = feed.source + feed.hash;
    check(std::fwrite(numbers.data(), sizeof(numbers), 1, file_.get()) == 1 &&
          std::fwrite(words.data(), 1, words.size(), file_.get()) == words.size());
    ++size_;
}

void FeedLog::rewind() { check(std::fseek(file_.get(), 0, SEEK_SET) == 0); }

CapturedFeed FeedLog::next() {
    std::array<uint64_t, 3> numbers{};
    check(std::fread(numbers.data(), sizeof(numbers), 1, file_.get()) == 1);
    std::string words(numbers[1] + numbers[2], '\0');
    check(std::fread(words.data(), 1, words.size(), file_.get()) == words.size());
    return {numbers[0], words.substr(0, numbers[1]), words.substr(numbers[1])};
}

}  // namespace ql
