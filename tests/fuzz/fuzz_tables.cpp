// Reads a table as rows, as samples of numbers or of text, and as labels.
#include "core/model/onnx_file.h"
#include "core/samples/table.h"
#include "tests/fuzz/harness.h"

namespace ql::fuzz {

void tryBytes(std::string_view bytes) {
    static const std::array kModels{loadModel("numbers/model.onnx"), loadModel("text/model.onnx")};
    const Path path = fileOf(bytes, bytes.starts_with('{') ? ".jsonl" : bytes.size() % 4 == 0 ? ".tsv" : ".csv");
    attempt([&] { readLabels(path, bytes.size() % 3 == 0 ? "label" : "", {}, {"bad", "good"}, {}); });
    for (const ModelPtr& model : kModels)
        attempt([&] {
            const Samples samples = openSamples(model, {.source = path.string(), .maxSamples = std::ssize(bytes) % 5});
            samples.labelsAt(samples.count - 1);
            samples.read(samples.count - 1);
        });
    const Table table(path, {}, {});
    for (size_t row = 0; row < table.size(); ++row)
        if (table[row].size() != table.width()) std::abort();
}

}  // namespace ql::fuzz
