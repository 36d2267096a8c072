// One side of a comparison: a model that is run now, or a saved capture.
#pragma once

#include "core/compare/matching.h"
#include "core/compare/rounding.h"
#include "core/engine/runner.h"
#include "core/quant/pipeline.h"
#include "core/samples/samples.h"

namespace ql {

class Run {
public:
    struct Observers {
        /// Receives each tensor's value in float, with any rescaling undone. A quantized tensor is seen after rounding.
        Observer value;
        /// Receives a quantized tensor's values before its Q and after its DQ.
        std::function<void(TensorId, const Tensor& before, const Tensor& after)> rounding;
        /// Gives the shape that the other run's value of the tensor has, to a run that may not know it.
        std::function<Shape(TensorId)> shapeOf;
    };

    /// What a run that has no model of its own calls a tensor, and how the two were paired.
    struct Pairing {
        std::string name;
        MatchedBy by = MatchedBy::Name;
    };

    virtual ~Run() = default;

    /// Call this before comparing with a different model. A tensor that was rescaled (by smoothing, for example) when
    /// this model was exported is then reported at its original scale, or removed from `tensors` if that is not
    /// possible.
    virtual void undoExportedRescaling();
    /// Selects the tensors that replay() reports. With `showsRounding`, it also reports their values around Q and DQ.
    virtual void prepare(const std::vector<TensorId>& tensors, bool showsRounding) = 0;
    /// Returns a hash of the feed's inputs, by which the feeds of two runs are paired.
    virtual std::string hashOf(size_t feed) const = 0;
    virtual std::string describe(size_t feed) const = 0;
    /// Returns the feed's inputs. Inputs that a capture did not keep are invalid tensors.
    virtual Feed inputsOf(size_t feed) const = 0;
    /// Whether replay() has values for this feed. A capture may keep the values of only some feeds.
    virtual bool hasValues(size_t /*feed*/) const { return true; }
    /// Runs one feed, or reads it from the capture, and passes the prepared tensors to the observers.
    virtual void replay(size_t feed, const Observers& observers, const Progress& progress) = 0;

    /// Returns the tensor's static per-tensor quantizer, if it is known. Valid only for tensors given to prepare().
    virtual std::optional<Quantizer> quantizerOf(TensorId /*id*/) const { return std::nullopt; }
    virtual DType storedTypeOf(TensorId id) const { return model->typeOf(id); }
    /// Returns the plan that is run, which gives the weights and the rescaled tensors. Returns null for a capture.
    virtual const Plan* plan() const { return nullptr; }

    std::string title;
    ModelPtr model;                 // the model that this run's tensor ids refer to
    std::vector<TensorId> tensors;  // the tensors that this run can report
    size_t feeds = 0;
    std::shared_ptr<const Records> records;  // statistics over all feeds, if known without running; else null
    std::function<Labels(size_t)> labelsOf;
    std::map<TensorId, Pairing> pairings;  // empty unless the run is a dump
    std::vector<std::string> unpaired;     // the other arrays of a dump
};

/// Runs the plan in the engine, or with `elsewhere` in another runtime. That one is asked only for the tensors that it
/// computes anyway, and not for those within a fused group, so that it can choose the kernels that it would deploy.
std::unique_ptr<Run> liveRun(std::string title, std::shared_ptr<const Plan> plan, Samples samples, Engine engine,
                             MakeObservedRun elsewhere = {});
/// Opens a capture file as a run. If the capture was made from `model`, the run uses that model's tensor ids.
std::unique_ptr<Run> savedRun(const Path& capture, const ModelPtr& model = {});

}  // namespace ql
