// The program in which the others call libraries that a damaged file or installation can crash or hang.
#include <array>

#include "core/deploy/trial_run.h"
#include "core/engine/devices.h"
#include "core/engine/fallback.h"
#include "core/model/inference.h"
#include "core/model/onnx_file.h"
#include "core/support/hdf5_trial.h"

int main() {
    return ql::serveIsolatedTasks(std::array{&ql::kInferShapes, &ql::kCheckModel, &ql::kLoadInOnnxRuntime,
                                             &ql::kTryInRuntime, &ql::kLoadGpuLibraries, &ql::hdf5::kWalkFile,
                                             &ql::hdf5::kListRootAttributes});
}
