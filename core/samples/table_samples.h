#pragma once

#include "core/samples/raw_samples.h"
#include "core/samples/table.h"

namespace ql {

/// From a table's numeric columns, which are matched to the inputs by name.
RawSamples tableSamples(const Model& model, const SampleOptions& options, const Progress& progress);

/// The column that the options name; or else, of those that are not `taken`, the one that plainly holds the model's
/// classes.
std::optional<size_t> labelColumnOf(const Table& table, const Model& model, const std::vector<size_t>& taken,
                                    const SampleOptions& options, const Progress& progress);

/// Of `count` samples, whose rows `rowOf` gives. Empty without a column.
Labels labelsOfColumn(const Table& table, std::optional<size_t> column, size_t count,
                      const std::function<size_t(size_t)>& rowOf, const Model& model, const SampleOptions& options,
                      const Progress& progress);

}  // namespace ql
