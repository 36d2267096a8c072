// What a run has shown about each tensor: all that calibration and the plots read.
#pragma once

#include "core/model/model.h"
#include "kernels/accumulator.h"

namespace ql {

struct TensorRecord {
    bool isRecorded = false;  // with a count of 0 if no feed reached it
    Statistics statistics;
    int channelAxis = -1;  // -1 if it has no channels, or their number varies
    ChannelRanges channels;

    bool isReached() const { return statistics.count + statistics.nans + statistics.infs > 0; }
    /// The greatest magnitude in each channel that is not all zeros, in rising order.
    std::vector<double> channelSizes() const;
    void merge(TensorRecord other);
};

/// Axis 1 where `channelsFirst`, else the last; -1 for a scalar.
int channelAxisOf(const Tensor& value, bool channelsFirst);

/// The record with channels along `axis`, or with -1 without them.
TensorRecord recordAlong(const Tensor& value, int axis);
/// For a value on a device, the record must stay where it is until the accumulator has been collected.
void addToRecord(TensorRecord& record, const Tensor& value, bool channelsFirst, Accumulator& accumulator);

struct Samples;

struct Records {
    IdVector<TensorId, TensorRecord> tensors;  // by the ids of the model as it was loaded
    size_t feeds = 0;
    bool isRandom = false;
    std::shared_ptr<const Samples>
        samples;  // those feeds, for statistics that are gathered on demand; null from a capture

    void merge(const Records& other);  // of the same model
    /// Null unless the tensor was recorded.
    const TensorRecord* find(TensorId id) const {
        return tensors.has(id) && tensors[id].isRecorded ? &tensors[id] : nullptr;
    }
};

/// The tensors around convolutions.
IdVector<TensorId, bool> channelsFirstTensors(const Model& model);

}  // namespace ql
