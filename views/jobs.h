#pragma once

#include <QObject>
#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "core/support/progress.h"

namespace ql {

/// A job replaces the one before it in its lane: that one stops, and its results are dropped.
enum class Lane : uint8_t {
    Open,
    Samples,
    TestSet,
    Quantize,
    Values,
    Save,
    Backup,
    Gpus,
    Draw,
    Dispose,
    Device,
    Run,
    Recover,
    Score,
    Test,
    Compare,
    Holdout,
    Search,
    Remedies,
    Generate,
    Verify
};

/// A thread that works for the window. The document's is the only one that may touch HDF5. A view that must not wait
/// behind it has its own.
///
/// The lanes from Device on are long, and wait their turn. The others are short: they run between two steps of a long
/// job, on top of it, so that an edit shows at once and the long job loses nothing.
class Jobs : public QObject {
    Q_OBJECT

public:
    /// What a job is given.
    struct Context {
        Progress progress;

        /// Runs a function on the window's thread, unless the job has been replaced by then.
        std::function<void(std::function<void()>)> post;
    };

    /// All cores are for the document's jobs: two teams of threads would slow each other.
    enum class Cores : uint8_t { One, All };

    explicit Jobs(Cores cores);
    ~Jobs() override;

    void start(Lane lane, const QString& title, std::function<void(const Context&)> work);

    /// Lets go of something on the jobs' thread, since freeing a large graph takes a while.
    void dispose(std::shared_ptr<const void> thing);
    /// Stops the lane's job, and drops its results.
    void drop(Lane lane);

    /// Stops every job. What they still post is delivered: a run keeps the feeds that it has done.
    void cancel();

    bool isBusy() const;
    bool isBusy(Lane lane) const { return state(lane).pending > 0; }
    /// The lane whose job posted the function that is running now, if one is.
    std::optional<Lane> speaker() const { return speaker_; }

signals:
    /// The lane's job is started anew or dropped, so what the last one said no longer holds.
    void superseded(ql::Lane lane);
    void ended(ql::Lane lane);
    /// An empty title when nothing runs any more.
    void progressed(const QString& title, int done, int total);
    void warned(const QString& sentence);
    void failed(const QString& message);

protected:
    void customEvent(QEvent* event) override;

private:
    struct Job {
        Lane lane;
        uint64_t serial;
        QString title;
        std::function<void(const Context&)> work;
    };
    struct LaneState {
        std::atomic<uint64_t> newest = 0;  // the serial whose results count
        int pending = 0;                   // on the window's thread only
    };

    LaneState& state(Lane lane) { return lanes_[static_cast<size_t>(lane)]; }
    const LaneState& state(Lane lane) const { return lanes_[static_cast<size_t>(lane)]; }
    static bool isLong(Lane lane) { return lane >= Lane::Device; }

    /// False if there is no such job now; with `waits`, only when closing.
    bool runNext(bool waits);
    void run(const Job& job);
    /// Runs `action` on the window's thread, in order. Qt's queued calls would do, but ThreadSanitizer cannot see their
    /// locks.
    void deliver(std::function<void()> action);

    std::array<LaneState, static_cast<size_t>(Lane::Verify) + 1> lanes_;
    uint64_t serial_ = 0;
    std::optional<Lane> speaker_;
    std::atomic<uint64_t> cancelledUpTo_ = 0;
    std::atomic<bool> hasShortJobs_ = false;
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::deque<Job> short_, long_;
    std::deque<std::function<void()>> deliveries_;
    bool isClosing_ = false;
    std::thread thread_;
};

}  // namespace ql
