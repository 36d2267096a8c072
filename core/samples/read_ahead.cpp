#include "core/samples/read_ahead.h"

#include <future>

#include "kernels/parallel.h"

namespace ql {
namespace {

class Reader {
public:
    Reader(std::function<Feed(size_t)> read, size_t count) : read_(std::move(read)), count_(count) {}

    Feed get(size_t index) {
        if (index == last_ && !feed_.empty()) return feed_;  // as for the second of two runs that are compared
        if (next_.valid()) next_.wait();
        feed_ = next_.valid() && guess_ == index ? next_.get() : read_(index);
        next_ = {};
        guess_ = index + (index > last_ ? index - last_ : 1);  // a shard takes every Nth
        last_ = index;
        if (guess_ < count_) {
            next_ = std::async(std::launch::async, [this] {
                setThreadCount(1);  // the other cores are the engine's
                return read_(guess_);
            });
        }
        return feed_;
    }

private:
    std::function<Feed(size_t)> read_;
    size_t count_;
    size_t last_ = 0, guess_ = 0;
    Feed feed_;               // the last
    std::future<Feed> next_;  // last, so that its thread ends first
};

}  // namespace

std::function<Feed(size_t)> readingAhead(std::function<Feed(size_t)> read, size_t count) {
    return [reader = std::make_shared<Reader>(std::move(read), count)](size_t index) { return reader->get(index); };
}

}  // namespace ql
