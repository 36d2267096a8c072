#include "core/compare/dump.h"

#include <nlohmann/json.hpp>

#include "core/capture/capture_reader.h"
#include "core/model/model_folder.h"
#include "core/samples/npz.h"
#include "core/samples/text_file.h"
#include "core/support/base64.h"
#include "core/support/json_limits.h"
#include "core/support/names.h"
#include "core/support/python_json.h"
#include "kernels/buffer_pool.h"

namespace ql {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// Polygraphy saves a RunResults as an object whose first key is `lst`.
bool isPolygraphy(const Path& path) {
    if (extensionOf(path) != ".json" || !fs::is_regular_file(path)) return false;
    const std::string head = concerning(path, [&] { return headOf(path); });
    const size_t key = head.find_first_not_of("{ \t\r\n");
    return key != std::string::npos && head.compare(key, 5, "\"lst\"") == 0;
}

/// Polygraphy stores an array as a .npy file in Base64, within one or two objects that name their classes.
Array polygraphyArray(const std::string& name, const Json& stored) {
    const Json& inner = stored.contains("values") ? stored.at("values") : stored;
    require(inner.value("polygraphy_class", "") != "Tensor",
            "'{}' is saved as a PyTorch tensor; have Polygraphy save NumPy arrays", name);
    const auto bytes =
        std::make_shared<const std::string>(fromBase64(inner.at("array").get_ref<const std::string&>()).value_or(""));
    const auto read = [bytes](uint64_t offset, uint64_t size, void* out) {
        require(offset <= bytes->size() && size <= bytes->size() - offset, "it is truncated");
        std::copy_n(bytes->data() + offset, size, static_cast<char*>(out));
    };
    Array array = concerning(formatted("array '{}'", name), [&] { return openNpy(read, bytes->size()); });
    array.name = name;
    return array;
}

/// Of several runners, it takes the first that is not ONNX Runtime, which is there as the reference.
std::vector<DumpedRun> openPolygraphy(const Path& path, const Progress& progress) {
    requireMemory(3 * fileSize(path));
    const std::string text = nonFiniteAsNull(readFile(path));
    checkJsonLimits(text);
    try {
        const Json root = Json::parse(text);
        const Json& runners = root.at("lst");
        require(runners.is_array() && !runners.empty(), "it holds no runner's results");
        auto runner = std::find_if(runners.begin(), runners.end(), [](const Json& each) {
            return !each.at(0).get<std::string>().starts_with("onnxrt");
        });
        if (runner == runners.end()) runner = runners.begin();
        if (runners.size() > 1)
            progress.warn(formatted("{} has the results of {}; those of {} are compared", path,
                                    countText(runners.size(), "runner"), runner->at(0).get<std::string>()));
        std::vector<DumpedRun> runs;
        for (const Json& iteration : runner->at(1)) {
            progress.stopIfCancelled();
            std::vector<Array> arrays;
            for (const auto& [name, stored] : iteration.at("outputs").items())
                arrays.push_back(polygraphyArray(name, stored));
            runs.push_back({formatted("{}[{}]", path, runs.size()), [arrays] { return arrays; }});
        }
        return runs;
    } catch (const Json::exception& error) {
        invalid("this is not a file of Polygraphy's results: {}", error.what());
    }
}

std::vector<Path> entriesOf(const Path& folder) {
    std::vector<Path> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder))
        if (!isHiddenName(fileNameOf(entry.path()))) entries.push_back(entry.path());
    std::ranges::sort(entries, naturalLess, fileNameOf);
    return entries;
}

bool isNpy(const Path& path) { return extensionOf(path) == ".npy"; }

DumpedRun runOfFile(const Path& file) {
    return {file.string(), [file] { return concerning(file, [&] { return openArrays(file); }); }};
}

/// Each .npy file of the folder is the tensor of its name.
DumpedRun runOfFolder(const Path& folder) {
    return {folder.string(), [folder] {
                std::vector<Array> arrays;
                for (const Path& file : entriesOf(folder)) {
                    if (!isNpy(file)) continue;
                    arrays.push_back(concerning(file, [&] { return openArrays(file).front(); }));
                    arrays.back().name = file.stem().string();
                }
                return arrays;
            }};
}

std::vector<DumpedRun> openFolder(const Path& folder) {
    std::vector<DumpedRun> runs;
    const std::vector<Path> entries = entriesOf(folder);
    for (const Path& entry : entries) {
        if (fs::is_directory(entry)) {
            if (std::ranges::any_of(entriesOf(entry), isNpy)) runs.push_back(runOfFolder(entry));
        } else if (holdsArrays(entry) && !isNpy(entry)) {
            runs.push_back(runOfFile(entry));
        }
    }
    if (runs.empty() && std::ranges::any_of(entries, isNpy)) runs.push_back(runOfFolder(folder));
    require(!runs.empty(), "this folder holds neither a model nor activations as .npz, .npy or .h5 files");
    return runs;
}

}  // namespace

bool isDump(const Path& path) {
    if (std::error_code missing; fs::is_directory(path, missing)) return !holdsModel(path);
    return extensionOf(path) == ".npz" || (isHdf5(path) && !isCapture(path)) || isPolygraphy(path);
}

std::vector<DumpedRun> openDump(const Path& path, const Progress& progress) {
    return concerning(path, [&]() -> std::vector<DumpedRun> {
        if (fs::is_directory(path)) return openFolder(path);
        if (extensionOf(path) != ".json") return {runOfFile(path)};
        std::vector<DumpedRun> runs = openPolygraphy(path, progress);
        require(!runs.empty(), "it holds no iteration");
        return runs;
    });
}

}  // namespace ql
