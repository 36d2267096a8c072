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
    Task,
    Sizes,
    Save,
    Backup,
    Gpus,
    Draw,
    Dispose,
    Export,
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
    BySample,
    Speed,
    Estimate,
    Verify
};

/// A thread that works for the window. The document's is the only one that may touch HDF5. A view that must not wait
/// behind it has its own.
///
/// There are three ranks of jobs. Those before Export are short, and those after it are long. Jobs of one rank wait
/// their turn. A job of an earlier rank runs between two steps of a later one, on top of it. So an edit shows at once
/// even during an export, an export does not wait for a search, and the interrupted job loses nothing.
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
    static constexpr size_t kRanks = 3;
    static size_t rankOf(Lane lane) { return (lane >= Lane::Export ? 1 : 0) + (lane > Lane::Export ? 1 : 0); }
    /// Two files are two jobs: neither replaces the other, and both are finished when the program closes.
    static bool writesFile(Lane lane) { return lane == Lane::Save || lane == Lane::Export; }

    /// Runs the most urgent job of a rank before `rank`. It returns false if there is none. With kRanks it waits for
    /// one, and returns false only when the program closes.
    bool runNext(size_t rank);
    /// The first rank that has a job waiting, or kRanks. The mutex must be held.
    size_t firstRank() const;
    void run(const Job& job);
    /// Runs `action` on the window's thread, in order. Qt's queued calls would do, but ThreadSanitizer cannot see their
    /// locks.
    void deliver(std::function<void()> action);

    std::array<LaneState, static_cast<size_t>(Lane::Verify) + 1> lanes_;
    uint64_t serial_ = 0;
    std::optional<Lane> speaker_;
    std::atomic<uint64_t> cancelledUpTo_ = 0;
    std::atomic<size_t> waitingRank_ = kRanks;
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::array<std::deque<Job>, kRanks> queues_;
    std::deque<std::function<void()>> deliveries_;
    bool isClosing_ = false;
    std::thread thread_;
};

}  // namespace ql
