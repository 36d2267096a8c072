#pragma once

#include "core/samples/raw_samples.h"
#include "core/samples/table.h"

namespace ql {

/// Makes a sample of each row of a table of numbers. Columns are matched to the model's inputs by name. Failing that, a
/// model's only input takes all the feature columns in their order.
RawSamples tableSamples(const Model& model, const SampleOptions& options, const Progress& progress);

/// Returns the label column: the one that the options name, or else the one that clearly holds the model's classes.
/// `taken` lists the columns that feed the model's inputs. Returns nullopt if there is no label column, or if the
/// options name a label file.
std::optional<size_t> labelColumnOf(const Table& table, const Model& model, const std::vector<size_t>& taken,
                                    const SampleOptions& options, const Progress& progress);

/// Reads the labels of `count` samples from `column`. `rowOf` maps a sample's index to its row of the table. The result
/// is empty if there is no column.
Labels labelsOfColumn(const Table& table, std::optional<size_t> column, size_t count,
                      const std::function<size_t(size_t)>& rowOf, const Model& model, const SampleOptions& options,
                      const Progress& progress);

}  // namespace ql
