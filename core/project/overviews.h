#pragma once
// The overview of an open model's distributions. These functions read nothing that a job changes, so any thread may
// call them.

#include "core/compare/overview.h"
#include "core/project/open_model.h"

namespace ql {

/// Takes the float activations that the run has reached, but for masks and shapes. `plan` gives the ranges, and
/// `comparison` the second run, with its own ranges if there is no plan. Both may be null.
Overview activationOverview(const OpenModel& open, const Records& records, const Plan* plan,
                            const Comparison* comparison, const Progress& progress);

/// Takes the weights of the Conv and MatMul nodes and of the embeddings, which it reads. `comparison` may be null.
Overview weightOverview(const OpenModel& open, const Comparison* comparison, const Progress& progress);

/// Returns an HTML page with both overviews; without records, with that of the weights alone.
std::string overviewPage(const OpenModel& open, const Records* records, const Progress& progress);

}  // namespace ql
