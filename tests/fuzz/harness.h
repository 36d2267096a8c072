// What the fuzzers share. A finding is a crash, a sanitizer's report or a hang; an error is the right answer.
#pragma once

#include "core/quant/pipeline.h"
#include "core/samples/samples.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's own mutation
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace ql::fuzz {

/// Each fuzzer defines this.
void tryBytes(std::string_view bytes);

/// Runs `work`, and drops the errors that both programs report to the user.
void attempt(const std::function<void()>& work);

/// The process's one scratch file with this ending, which then holds the bytes.
Path fileOf(std::string_view bytes, std::string_view ending);

/// The model that the seeds of arrays, recipes and captures belong to.
const ModelPtr& seedModel();

/// Cancels after some hundred steps, as a user does with an endless Loop.
Progress impatient();

/// Quantizes the model, runs the result on the samples, and finds what the window would show of it.
void quantizeAndRun(const ModelPtr& model, const Recipe& recipe, const Records* records, const Samples& samples);

/// Without ONNX Runtime, whose code is not instrumented.
inline Engine nativeEngine() { return {.allowFallback = false}; }

}  // namespace ql::fuzz
