#pragma once

#include "core/samples/samples.h"

namespace ql {

/// Opens the arrays at `options.source`. The source is either one file whose arrays stack the samples on their first
/// axis, or a folder with one file (or `test_data_set_N` folder) for each feed. A code reference
/// stands for arrays in either form.
Samples arraySamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress);

/// Returns the size of the first axis of the feed's first input, or 1 if that input is missing, scalar or empty.
size_t rowsOf(const Feed& feed);

/// Reads the label file `options.labels`, and sets `samples.labelsOf`. The file must hold one label for each feed, or
/// one for each row of the model's first input.
void addLabels(const Model& model, Samples& samples, const SampleOptions& options, const Progress& progress);

/// Takes the labels from an array that comes with each feed. `column` is its name, or for the unnamed arrays of a
/// tuple, its place counted from 1. Returns false if the first feed has no such array.
bool addLabelsFromFeeds(Samples& samples, const std::string& column);

}  // namespace ql
