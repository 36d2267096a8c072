#pragma once

#include "core/analysis/tune.h"

namespace ql {

/// Explains a miss on the held-out feeds. A few layers often cause most of it, because their ranges are too tight for
/// new samples. Each layer that `found` quantizes is measured on the feeds that did worst, as planned by `planner`,
/// which has seen them, and by `withoutHoldout`, which has not.
///
/// Returns the layers with the most extra noise for their cost, as many as the miss calls for. The result is empty if
/// the extra noise does not explain the miss.
std::vector<NodeId> findOverfittedLayers(WhatIf& whatIf, const Tuning& found, Planner& planner, Planner& withoutHoldout,
                                         const CostModel& costs, const Progress& progress);

}  // namespace ql
