#pragma once

#include <QObject>
#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <optional>
#include <thread>

#include "core/support/progress.h"
#include "views/mailbox.h"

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

/// The one thread that runs models and touches HDF5.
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

    Jobs();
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

    std::array<LaneState, static_cast<size_t>(Lane::Verify) + 1> lanes_;
    uint64_t serial_ = 0;
    std::optional<Lane> speaker_;
    std::atomic<uint64_t> cancelledUpTo_ = 0;
    std::atomic<bool> hasShortJobs_ = false;
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::deque<Job> short_, long_;
    bool isClosing_ = false;
    Mailbox mailbox_;
    std::thread thread_;
};

}  // namespace ql
