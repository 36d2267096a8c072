// Reads a recipe with its attempts, writes it again, and quantizes a model by it.
#include "core/analysis/attempts_file.h"
#include "core/capture/capture.h"
#include "tests/fuzz/harness.h"
#include "tests/support/plans.h"

namespace ql::fuzz {

void tryBytes(std::string_view bytes) {
    static const Samples kSamples = openSamples(seedModel(), {"random:2"});
    static const Records kRecords =
        testing::calibrate(seedModel(), {.base = Precision::Int8}, kSamples, nativeEngine());
    const Recipe recipe = parseRecipe(bytes);
    const std::string written = recipeText(recipe);
    bool readsBack = false;
    attempt([&] { readsBack = parseRecipe(written).makesSameChoices(recipe); });
    if (!readsBack) std::abort();
    attempt([&] {
        for (const Attempt& each : loadHistory(fileOf(bytes, ".json")).attempts) attemptText(each);
    });
    quantizeAndRun(seedModel(), recipe, &kRecords, kSamples);
}

}  // namespace ql::fuzz
