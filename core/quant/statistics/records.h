// The statistics that a run collects for each tensor. Calibration and the plots read these instead of raw values.
#pragma once

#include "core/model/model.h"
#include "kernels/accumulator.h"

namespace ql {

/// The least and the greatest size that each axis of a tensor had during a run.
struct ShapeRange {
    Shape least, greatest;
    bool isSeen = false;
    bool ranksDiffer = false;  // if so, the two shapes are empty

    static ShapeRange of(const Shape& shape) { return {shape, shape, true}; }
    bool isKnown() const { return isSeen && !ranksDiffer; }
    void merge(const ShapeRange& other);
};

struct TensorRecord {
    bool isRecorded = false;  // the tensor was observed; its count is 0 if no feed reached it
    Statistics statistics;
    int channelAxis = -1;  // -1 if the tensor has no channels, or if their number varies
    ChannelRanges channels;
    ShapeRange shapes;

    /// Whether any feed gave the tensor a value. None does in a branch that was never taken.
    bool isReached() const { return statistics.count + statistics.nans + statistics.infs > 0; }
    /// Returns the greatest magnitude in each channel, in ascending order. All-zero channels are left out.
    std::vector<double> channelSizes() const;
    void merge(TensorRecord other);
};

/// Returns the channel axis: 1 if `channelsFirst` and the value has such an axis, else the last axis, or -1 for a
/// scalar.
int channelAxisOf(const Tensor& value, bool channelsFirst);

/// Returns the record of a single value, with per-channel ranges along `axis`. An axis of -1 leaves those out.
TensorRecord recordAlong(const Tensor& value, int axis);
/// Adds a value's statistics to `record`. For a value on a device the update is deferred, so `record` must not move
/// until the accumulator has been collected.
void addToRecord(TensorRecord& record, const Tensor& value, bool channelsFirst, Accumulator& accumulator);

struct Samples;

struct Records {
    IdVector<TensorId, TensorRecord> tensors;  // indexed by the ids of the model as it was loaded
    /// How many feeds were recorded. A feed is one value for every input of the model.
    size_t feeds = 0;
    /// Whether the feeds were generated noise instead of real samples.
    bool isRandom = false;
    /// The recorded feeds, for statistics that are gathered on demand. Null if the records come from a capture file.
    std::shared_ptr<const Samples> samples;

    void merge(const Records& other);  // `other` must come from the same model
    /// Null unless the tensor was recorded.
    const TensorRecord* find(TensorId id) const {
        return tensors.has(id) && tensors[id].isRecorded ? &tensors[id] : nullptr;
    }
};

/// Marks the tensors that are taken to have their channels on axis 1: the inputs of convolutions, poolings, and batch
/// and instance norms, and what is computed from those without rearranging axes.
IdVector<TensorId, bool> channelsFirstTensors(const Model& model);

}  // namespace ql
