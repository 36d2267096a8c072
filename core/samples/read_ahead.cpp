#include "core/samples/read_ahead.h"

#include <future>

#include "kernels/parallel.h"

namespace ql {
namespace {

class Reader {
public:
    Reader(std::function<Feed(size_t)> read, size_t count) : read_(std::move(read)), count_(count) {}

    Feed get(size_t index) {
        if (index == last_ && !feed_.empty()) return feed_;  // two compared runs ask for each feed in turn
        if (next_.valid()) next_.wait();
        feed_ = next_.valid() && guess_ == index ? next_.get() : read_(index);
        next_ = {};
        guess_ = index + (index > last_ ? index - last_ : 1);  // assume a constant stride, as a shard has
        last_ = index;
        if (guess_ < count_) {
            next_ = std::async(std::launch::async, [this] {
                setThreadCount(1);  // leave the other cores to the engine
                return read_(guess_);
            });
        }
        return feed_;
    }

private:
    std::function<Feed(size_t)> read_;
    size_t count_;
    size_t last_ = 0, guess_ = 0;
    Feed feed_;               // the feed at index `last_`
    std::future<Feed> next_;  // declared last, so that its thread is joined before other members are destroyed
};

}  // namespace

std::function<Feed(size_t)> readingAhead(std::function<Feed(size_t)> read, size_t count) {
    return [reader = std::make_shared<Reader>(std::move(read), count)](size_t index) { return reader->get(index); };
}

}  // namespace ql
