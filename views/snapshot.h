// What the views show. Every part is immutable, so the engine's thread can go on while they read it.
#pragma once

#include <QString>

#include "core/analysis/preview.h"
#include "core/engine/support.h"
#include "core/precision/units.h"

namespace ql {

/// A model, with what is worked out once when it opens.
struct OpenModel {
    explicit OpenModel(ModelPtr loaded);

    /// What the unit that holds this node hands on: the tensor that INT8 rounds.
    TensorId resultOf(NodeId id) const;

    ModelPtr model;
    IdVector<NodeId, std::string> labels;
    IdVector<TensorId, std::string> tensorLabels;
    IdVector<NodeId, NodeSupport> support;
    IdVector<TensorId, bool> constant;
    Units units;
};

struct Snapshot {
    std::shared_ptr<const OpenModel> open;
    Recipe recipe;
    std::shared_ptr<const Records> records;  // of the FP32 run
    std::shared_ptr<const Lowered> lowered;
    std::shared_ptr<const Preview> preview;
    std::shared_ptr<const std::set<NodeId>> onCpu;  // in a run on a GPU
    bool isStale = false;                           // the preview is of an earlier recipe

    const Model& model() const { return *open->model; }
    Decision decisionOf(NodeId id) const { return lowered ? lowered->decisions[id] : Decision(); }

    bool isLeftToCpu(NodeId id) const { return onCpu && onCpu->contains(id); }

    /// Null if no run gave the tensor a value.
    const Statistics* statisticsOf(TensorId id) const;
    const Statistics* loweredStatisticsOf(TensorId id) const;

    /// Against FP32, in dB.
    std::optional<double> accumulatedSqnr(TensorId id) const;
};

struct Selection {
    std::vector<NodeId> nodes;  // the last is the one that the inspector shows
    TensorId tensor;            // the one that is plotted

    bool operator==(const Selection&) const = default;
};

inline QString qt(std::string_view words) {
    return QString::fromUtf8(words.data(), static_cast<qsizetype>(words.size()));
}

}  // namespace ql
