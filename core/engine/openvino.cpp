#include "core/engine/openvino.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <ranges>
#include <span>

#include "core/support/process.h"
#include "kernels/parallel.h"

namespace ql::openvino {
namespace {

// The few structures of OpenVINO's C interface that are needed, declared here so that the build does not depend on
// OpenVINO. Its codes for element types differ between releases, so this file uses no call that takes or returns one.
struct CShape {
    int64_t rank;
    const int64_t* dims;
};
struct CVersion {
    const char *build, *description;
};
struct CCounter {
    int status;
    int64_t realTime, cpuTime;
    const char *name, *implementation, *op;
};
struct CCounters {
    CCounter* entries;
    size_t size;
};

constexpr std::string_view kLibrary = "openvino_c";
constexpr int kInvalidArgument = -14;  // a status that comes without a message

/// Returns the newest libopenvino_c in the folder, or an empty path. It matches versioned file names too, because only
/// a development package has the name without a version.
Path libraryIn(const Path& folder) {
    Path newest;
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable))
        if (entry.path().filename().string().starts_with(libraryFileName(kLibrary)))
            newest = std::max(newest, entry.path());
    return newest;
}

std::string findLibrary(const std::string& given) {
    if (given.empty()) {
        for (const Path& folder : libraryFolders())
            if (const Path found = libraryIn(folder); !found.empty()) return found;
        unsupported("{} was not found", libraryFileName(kLibrary));
    }
    if (std::error_code unreadable; !std::filesystem::is_directory(given, unreadable)) return given;
    const Path found = libraryIn(given);
    if (found.empty()) unsupported("{} holds no {}", given, libraryFileName(kLibrary));
    return found;
}

/// Reduces an OpenVINO error message to one line, without the source locations that the exception passed through.
std::string plainMessage(std::string_view message) {
    std::vector<std::string> lines;
    for (const auto part : std::views::split(message, '\n')) {
        const std::string_view line(part.begin(), part.end());
        if (!line.empty() &&
            !((line.starts_with("Exception from ") || line.starts_with("Check '")) && line.ends_with(':')))
            lines.emplace_back(line);
    }
    return lines.empty() ? std::string(message) : joinText(lines, " ");
}

}  // namespace

/// One loaded OpenVINO library. Several different builds may be loaded at once, and none is ever unloaded.
class Library {
public:
    static const Library& at(std::string path) {
        static std::mutex mutex;
        // Leaked on purpose, since OpenVINO's own static objects are destroyed before this map would be.
        static auto& loaded = *new std::map<std::string, Library>;
        if (const char* chosen = std::getenv("QUANTLENS_OPENVINO"); path.empty() && chosen != nullptr) path = chosen;
        const std::scoped_lock lock(mutex);
        try {
            path = findLibrary(path);
            return loaded.try_emplace(path, path).first->second;
        } catch (const Error& error) {
            unsupported(
                "OpenVINO is not available: {}. Get it with `pip install openvino`, and name that package's `libs` "
                "folder as the library, with --openvino or in QUANTLENS_OPENVINO",
                error.what());
        }
    }

    explicit Library(std::string path) : path_(std::move(path)) { call("ov_core_create", &core_); }

    template <class Signature>
    Signature* find(const char* name) const {
        const std::scoped_lock lock(mutex_);
        void*& symbol = symbols_[name];
        if (symbol == nullptr) symbol = loadSymbol(path_, name);
        return reinterpret_cast<Signature*>(symbol);
    }

    /// Calls the C function `name`, and throws if it fails. The function's signature is deduced from the arguments, so
    /// they must have exactly the types that it takes.
    template <class... Arguments>
    void call(const char* name, Arguments... arguments) const {
        check(find<int(Arguments...)>(name)(arguments...));
    }

    void check(int status) const {
        if (status == 0) return;
        const std::shared_ptr<const char> message(find<const char*()>("ov_get_last_err_msg")(),
                                                  find<void(const char*)>("ov_free"));
        unsupported("OpenVINO says: {}", message && status != kInvalidArgument ? plainMessage(message.get())
                                                                               : formatted("error {}", status));
    }

    std::shared_ptr<void> own(void* handle, const char* release) const { return {handle, find<void(void*)>(release)}; }
    void* core() const { return core_; }

private:
    std::string path_;
    mutable std::mutex mutex_;
    /// Caches the symbols, because the dynamic loader is too slow to ask during a timed run. The keys are string
    /// literals.
    mutable std::map<std::string_view, void*> symbols_;
    void* core_ = nullptr;
};

std::string version(const std::string& library) {
    const Library* loaded = &Library::at(library);
    CVersion described{};
    loaded->call("ov_get_openvino_version", &described);
    const std::string build = described.build;
    loaded->find<void(CVersion*)>("ov_version_free")(&described);
    return build.substr(0, build.find('-'));
}

Session::Session(const Path& model, const std::string& library, bool profiles) : library_(&Library::at(library)) {
    constexpr size_t kKeysAndValues = 10;
    void* made = nullptr;
    // Without the ACCURACY hint, OpenVINO computes FP32 nodes in BF16 where it can, and quantizes activations on its
    // own.
    library_->check(
        library_->find<int(void*, const char*, const char*, size_t, void**, ...)>("ov_core_compile_model_from_file")(
            library_->core(), model.c_str(), "CPU", kKeysAndValues, &made, "EXECUTION_MODE_HINT", "ACCURACY",
            "PERFORMANCE_HINT", "LATENCY", "INFERENCE_NUM_THREADS", std::to_string(threadCount()).c_str(),
            "ENABLE_CPU_PINNING", "NO", "PERF_COUNT", profiles ? "YES" : "NO"));
    compiled_ = library_->own(made, "ov_compiled_model_free");
    library_->call("ov_compiled_model_create_infer_request", compiled_.get(), &made);
    request_ = library_->own(made, "ov_infer_request_free");
}

std::shared_ptr<void> Session::tensorNamed(const std::string& name) const {
    void* tensor = nullptr;
    library_->call("ov_infer_request_get_tensor", request_.get(), name.c_str(), &tensor);
    return library_->own(tensor, "ov_tensor_free");
}

Shape Session::shapeOf(void* tensor) const {
    CShape shape{};
    const int status = library_->find<int(void*, CShape*)>("ov_tensor_get_shape")(tensor, &shape);
    if (status != kInvalidArgument) library_->check(status);  // OpenVINO returns that status for a scalar
    Shape sizes(shape.dims, shape.dims + shape.rank);
    if (shape.rank > 0) library_->call("ov_shape_free", &shape);
    return sizes;
}

void* Session::bytesOf(void* tensor, const Tensor& like) const {
    size_t size = 0;
    library_->call("ov_tensor_get_byte_size", tensor, &size);
    if (size != like.byteSize()) unsupported("OpenVINO does not hold it as {}", like.type());
    void* data = nullptr;
    library_->call("ov_tensor_data", tensor, &data);
    return data;
}

std::vector<Tensor> Session::run(const std::vector<std::string>& inputNames, const std::vector<Tensor>& inputs,
                                 const std::vector<Output>& outputs) const {
    const auto checkType = [](DType type) {
        if (!isNumeric(type) || storedBits(type) < 8)
            unsupported("{} values cannot be passed to or taken from OpenVINO", type);
    };
    for (size_t i = 0; i < inputs.size(); ++i)
        concerning(formatted("input '{}'", inputNames[i]), [&] {
            checkType(inputs[i].type());
            const Tensor input = inputs[i].plain();
            const auto held = tensorNamed(inputNames[i]);
            if (input.rank() > 0)
                library_->call("ov_tensor_set_shape", held.get(),
                               CShape{std::ssize(input.shape()), input.shape().data()});
            if (input.size() > 0) std::memcpy(bytesOf(held.get(), input), input.data(), input.byteSize());
        });
    library_->call("ov_infer_request_infer", request_.get());
    std::vector<Tensor> results;
    results.reserve(outputs.size());
    for (const Output& output : outputs)
        concerning(formatted("output '{}'", output.name), [&] {
            checkType(output.type);
            const auto held = tensorNamed(output.name);
            Tensor& result = results.emplace_back(output.type, shapeOf(held.get()));
            if (result.size() > 0) std::memcpy(result.data(), bytesOf(held.get(), result), result.byteSize());
        });
    return results;
}

std::vector<Counter> Session::counters() const {
    CCounters list{};
    library_->call("ov_infer_request_get_profiling_info", request_.get(), &list);
    const auto held = library_->own(&list, "ov_profiling_info_list_free");
    std::vector<Counter> counters;
    for (const CCounter& entry : std::span(list.entries, list.size))
        counters.push_back({entry.name, entry.op, entry.implementation, entry.realTime});
    return counters;
}

}  // namespace ql::openvino
