#pragma once

#include "core/metrics/detector.h"
#include "core/metrics/user_metric.h"

namespace ql {

/// Returns the one figure by which a detector is judged, in the form that searches take. With annotations it is `map`,
/// COCO's mean average precision. Without, it is `box_f1`: the F1 score of the boxes, with FP32's taken as the truth,
/// so that an invented box costs as much as a missed one.
std::shared_ptr<UserMetric> boxScore(const Model& model, Detector detector, bool hasAnnotations);

}  // namespace ql
