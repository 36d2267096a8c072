#include "views/jobs.h"

#include <QCoreApplication>
#include <QElapsedTimer>
#include <QScopedValueRollback>
#include <algorithm>

#include "kernels/parallel.h"
#include "views/strings.h"

namespace ql {

Jobs::Jobs(Cores cores)
    : thread_([this, cores] {
          if (cores == Cores::One) setThreadCount(1);
          while (runNext(kRanks)) {
          }
      }) {}

Jobs::~Jobs() {
    blockSignals(true);
    for (size_t lane = 0; lane < lanes_.size(); ++lane)
        if (!writesFile(static_cast<Lane>(lane))) drop(static_cast<Lane>(lane));
    {
        const std::scoped_lock lock(mutex_);
        isClosing_ = true;
    }
    arrived_.notify_one();
    thread_.join();
}

void Jobs::start(Lane lane, const QString& title, std::function<void(const Context&)> work) {
    const bool isBusyBefore = lane >= Lane::Compare && isBusy(Lane::Score);  // whose progress is showing
    drop(lane);
    ++state(lane).pending;
    if (!title.isEmpty() && !isBusyBefore) emit progressed(title, 0, 0);
    const std::scoped_lock lock(mutex_);
    queues_[rankOf(lane)].push_back({lane, serial_, title, std::move(work)});
    waitingRank_ = firstRank();
    arrived_.notify_one();
}

void Jobs::dispose(std::shared_ptr<const void> thing) {
    if (thing) start(Lane::Dispose, {}, [held = std::move(thing)](const Context&) {});
}

void Jobs::drop(Lane lane) {
    state(lane).newest = ++serial_;
    emit superseded(lane);
}

void Jobs::cancel() { cancelledUpTo_ = serial_; }

bool Jobs::isBusy() const {
    return std::ranges::any_of(lanes_, [](const LaneState& lane) { return lane.pending > 0; });
}

size_t Jobs::firstRank() const {
    return std::ranges::find_if(queues_, [](const std::deque<Job>& queue) { return !queue.empty(); }) - queues_.begin();
}

bool Jobs::runNext(size_t rank) {
    std::unique_lock lock(mutex_);
    if (rank == kRanks) arrived_.wait(lock, [this] { return isClosing_ || firstRank() < kRanks; });
    if (firstRank() >= rank) return false;
    std::deque<Job>& queue = queues_[firstRank()];
    const Job job = std::move(queue.front());
    queue.pop_front();
    waitingRank_ = firstRank();
    lock.unlock();
    run(job);
    return true;
}

void Jobs::run(const Job& job) {
    constexpr int kMillisecondsBetweenReports = 50;
    const auto isCurrent = [this, lane = job.lane, serial = job.serial] {
        return writesFile(lane) || state(lane).newest == serial;
    };
    Context context;
    context.post = [&](std::function<void()> action) {
        deliver([this, isCurrent, lane = job.lane, action = std::move(action)] {
            const QScopedValueRollback<std::optional<Lane>> speaking(speaker_, lane);
            if (isCurrent()) action();
        });
    };
    context.progress.cancelled = [&] {
        while (waitingRank_ < rankOf(job.lane) && runNext(rankOf(job.lane))) {
        }
        // Cancel spares two lanes: the badges must always show the recipe, and the backup must hold it.
        return !isCurrent() || (job.serial <= cancelledUpTo_ && job.lane != Lane::Quantize && job.lane != Lane::Backup);
    };
    QElapsedTimer sinceReport;
    context.progress.advanced = [&](std::string_view, size_t done, size_t total) {
        if (sinceReport.isValid() && sinceReport.elapsed() < kMillisecondsBetweenReports) return;
        sinceReport.start();
        context.post([this, title = job.title, done, total] {
            emit progressed(title, static_cast<int>(done), static_cast<int>(total));
        });
    };
    context.progress.warned = [&](const std::string& sentence) {
        context.post([this, sentence] { emit warned(qt(sentence)); });
    };
    const auto report = [&](const QString& message) { context.post([this, message] { emit failed(message); }); };
    try {
        context.progress.stopIfCancelled();
        if (rankOf(job.lane) > 0) context.post([this, title = job.title] { emit progressed(title, 0, 0); });
        job.work(context);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Cancelled) report(qt(error.what()));
    } catch (const std::exception& error) {
        report(qt(messageOf(error)));
    }
    deliver([this, lane = job.lane] {
        --state(lane).pending;
        emit ended(lane);
        if (!isBusy()) emit progressed({}, 0, 0);
    });
}

void Jobs::deliver(std::function<void()> action) {
    const std::scoped_lock lock(mutex_);
    deliveries_.push_back(std::move(action));
    QCoreApplication::postEvent(this, new QEvent(QEvent::User));
}

void Jobs::customEvent(QEvent* /*event*/) {
    std::unique_lock lock(mutex_);
    const std::function<void()> action = std::move(deliveries_.front());
    deliveries_.pop_front();
    lock.unlock();
    action();
}

}  // namespace ql
