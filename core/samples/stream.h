// Runs a model with a memory over whole clips, with the state of each step fed back into the next.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Feeds that are the consecutive steps of clips.
struct Stream {
    bool isState(size_t output) const;

    std::map<size_t, size_t> feedback;              // for each state input's index, that of the output that feeds it
    std::function<size_t(size_t index)> stepOf;     // the feed's place in its clip, from 0
    std::function<Feed(size_t index)> statelessAt;  // the feed with states of zeros, as at a clip's start
};

/// One model's way along a stream, on its own states. Feeds may be asked for in any order: the steps that lead up to
/// one are run as needed.
class StreamRun {
public:
    StreamRun(std::shared_ptr<const Stream> stream, RunModel run) : stream_(std::move(stream)), run_(std::move(run)) {}

    /// Returns the feed with the states that this model has reached by then.
    Feed feedAt(size_t index);
    /// Runs that feed. The outputs that are states come back invalid, since only the answers are scored.
    std::vector<Tensor> answersAt(size_t index);

private:
    using States = std::map<size_t, Tensor>;  // by the input's index; empty at a clip's start

    Feed nextFeed() const;
    std::vector<Tensor> advance();

    std::shared_ptr<const Stream> stream_;
    RunModel run_;
    size_t next_ = 0;  // the feed that `states_` are for
    States states_;
    std::map<size_t, States> checkpoints_;  // of every few steps, so that going back is cheap
};

}  // namespace ql
