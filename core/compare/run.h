// One side of a comparison: a model that is run now, or a saved capture.
#pragma once

#include "core/compare/rounding.h"
#include "core/quant/pipeline.h"
#include "core/samples/samples.h"

namespace ql {

class Run {
public:
    struct Observers {
        Observer value;  // in float and in the model's own terms, and for a rounded tensor, after its rounding
        std::function<void(TensorId, const Tensor& before, const Tensor& after)> rounding;
    };

    virtual ~Run() = default;

    /// For comparing with another model: of the tensors that were rescaled when this one was exported, it then shows
    /// only those that it can bring back to their source's terms.
    virtual void undoExportedRescaling();
    /// Makes ready to show these tensors, and if asked, how each is rounded.
    virtual void prepare(const std::vector<TensorId>& tensors, bool showsRounding) = 0;
    /// Equal for equal feeds.
    virtual std::string hashOf(size_t feed) const = 0;
    virtual std::string describe(size_t feed) const = 0;
    /// Those that a capture did not keep are invalid.
    virtual Feed inputsOf(size_t feed) const = 0;
    virtual bool hasValues(size_t /*feed*/) const { return true; }
    virtual void replay(size_t feed, const Observers& observers, const Progress& progress) = 0;

    /// What is known once it is prepared.
    virtual std::optional<Quantizer> quantizerOf(TensorId /*id*/) const { return std::nullopt; }
    virtual DType storedTypeOf(TensorId id) const { return model->typeOf(id); }
    /// What runs, for its weights and its rescaled tensors; null for a capture.
    virtual const Plan* plan() const { return nullptr; }

    std::string title;
    ModelPtr model;                 // whose ids it uses
    std::vector<TensorId> tensors;  // that it can show
    size_t feeds = 0;
    std::shared_ptr<const Records> records;  // over all its feeds, if those are known without running
    std::function<Labels(size_t)> labelsOf;
};

std::unique_ptr<Run> liveRun(std::string title, std::shared_ptr<const Plan> plan, Samples samples, Engine engine);
/// In the ids of `model`, if it is a capture of that.
std::unique_ptr<Run> savedRun(const Path& capture, const ModelPtr& model = {});

}  // namespace ql
