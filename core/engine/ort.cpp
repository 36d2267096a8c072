#include "core/engine/ort.h"

#include <onnxruntime_c_api.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "core/support/process.h"
#include "kernels/parallel.h"

namespace ql::ort {

using ValuePtr = std::shared_ptr<OrtValue>;

namespace {

// Official builds of ONNX Runtime send telemetry and store a device identifier. Only this variable stops all of that;
// `DisableTelemetryEvents` comes too late for the first event. It is set as the program or the Python module loads.
const bool kIsTelemetryOff = setEnvironmentVariable("ORT_DISABLE_TELEMETRY", "1");

/// Returns the library named by QUANTLENS_ONNXRUNTIME, or else the bundled one. A build that bundles none uses the
/// system's.
std::string defaultLibrary() {
    if (const char* chosen = std::getenv("QUANTLENS_ONNXRUNTIME")) return chosen;
    const Path bundled = moduleFolder() / libraryFileName("onnxruntime", "1");
    return std::filesystem::exists(bundled) ? bundled.string() : bundled.filename().string();
}

}  // namespace

/// One loaded ONNX Runtime library. Several different builds may be loaded at once, and none is ever unloaded.
class Library {
public:
    static const Library& at(std::string path) {
        static std::mutex mutex;
        static std::map<std::string, Library> loaded;
        require(kIsTelemetryOff, "ONNX Runtime's telemetry could not be turned off");
        if (path.empty()) path = defaultLibrary();
        const std::scoped_lock lock(mutex);
        return *concerning("ONNX Runtime is not available",
                           [&] { return &loaded.try_emplace(path, path).first->second; });
    }

    explicit Library(const std::string& path)
        : base_(reinterpret_cast<decltype(&OrtGetApiBase)>(loadSymbol(path, "OrtGetApiBase"))()) {
        constexpr uint32_t kOldestApi = 17;  // the oldest version with every function that this file calls
        api_ = base_->GetApi(kOldestApi);
        if (api_ == nullptr) unsupported("version {} is too old; 1.17 or later is needed", version());
        check(api_->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "quantlens", &environment_));
        check(api_->DisableTelemetryEvents(environment_));
    }

    std::string version() const { return base_->GetVersionString(); }
    const OrtApi& api() const { return *api_; }
    OrtEnv* environment() const { return environment_; }

    void check(OrtStatus* status) const {
        if (status == nullptr) return;
        std::string message = api().GetErrorMessage(status);
        api().ReleaseStatus(status);
        std::ranges::replace(message, '\n', ' ');
        if (message.find("ValidateOpsetForDomain") != std::string::npos)
            message = formatted("its opset is newer than version {} knows", version());
        unsupported("ONNX Runtime says: {}", message);
    }

    std::shared_ptr<OrtSessionOptions> makeOptions(int threads, GraphOptimizationLevel level) const {
        OrtSessionOptions* made = nullptr;
        check(api().CreateSessionOptions(&made));
        std::shared_ptr<OrtSessionOptions> options(made, api().ReleaseSessionOptions);
        check(api().SetIntraOpNumThreads(made, threads));
        check(api().SetSessionGraphOptimizationLevel(made, level));
        return options;
    }

    ValuePtr toValue(const Tensor& given) const;
    Tensor toTensor(const ValuePtr& value) const;

private:
    const OrtApiBase* base_;
    const OrtApi* api_ = nullptr;
    OrtEnv* environment_ = nullptr;
};

ValuePtr Library::toValue(const Tensor& given) const {
    if (given.type() == DType::Opaque) return {std::make_shared<Tensor>(given), given.data<OrtValue>()};
    if (given.type() != DType::String && storedBits(given.type()) < 8)
        unsupported("{} activations cannot be passed to ONNX Runtime", given.type());
    const Tensor tensor = given.plain();
    OrtAllocator* allocator = nullptr;
    check(api().GetAllocatorWithDefaultOptions(&allocator));
    OrtValue* made = nullptr;
    check(api().CreateTensorAsOrtValue(allocator, tensor.shape().data(), tensor.rank(),
                                       static_cast<ONNXTensorElementDataType>(tensor.type()), &made));
    ValuePtr value(made, api().ReleaseValue);
    if (tensor.type() == DType::String) {
        for (int64_t i = 0; i < tensor.size(); ++i)
            check(api().FillStringTensorElement(made, tensor.data<std::string>()[i].c_str(), i));
    } else if (tensor.size() > 0) {
        void* data = nullptr;
        check(api().GetTensorMutableData(made, &data));
        std::memcpy(data, tensor.data(), tensor.byteSize());
    }
    return value;
}

Tensor Library::toTensor(const ValuePtr& value) const {
    int isTensor = 0;
    int hasValue = 0;
    check(api().IsTensor(value.get(), &isTensor));
    check(api().HasValue(value.get(), &hasValue));
    if (isTensor == 0 || hasValue == 0) return {DType::Opaque, {}, value};
    OrtTensorTypeAndShapeInfo* described = nullptr;
    check(api().GetTensorTypeAndShape(value.get(), &described));
    const std::shared_ptr<OrtTensorTypeAndShapeInfo> info(described, api().ReleaseTensorTypeAndShapeInfo);
    ONNXTensorElementDataType code{};
    size_t rank = 0;
    check(api().GetTensorElementType(described, &code));
    check(api().GetDimensionsCount(described, &rank));
    Shape shape(rank);
    check(api().GetDimensions(described, shape.data(), rank));
    Tensor tensor(dtypeFromCode(code), shape);
    if (tensor.type() == DType::String) {
        for (int64_t i = 0; i < tensor.size(); ++i) {
            std::string& element = tensor.data<std::string>()[i];
            size_t length = 0;
            check(api().GetStringTensorElementLength(value.get(), i, &length));
            element.resize(length);
            check(api().GetStringTensorElement(value.get(), length, i, element.data()));
        }
    } else if (storedBits(tensor.type()) < 8) {
        unsupported("{} results cannot be taken from ONNX Runtime", tensor.type());
    } else if (tensor.size() > 0) {
        void* data = nullptr;
        check(api().GetTensorMutableData(value.get(), &data));
        std::memcpy(tensor.data(), data, tensor.byteSize());
    }
    return tensor;
}

namespace {

std::vector<const char*> pointersTo(const std::vector<std::string>& names) {
    std::vector<const char*> pointers(names.size());
    std::ranges::transform(names, pointers.begin(), &std::string::c_str);
    return pointers;
}

}  // namespace

std::string version(const std::string& library) { return Library::at(library).version(); }

Session::Session(std::string_view modelBytes) : library_(&Library::at({})) {
    const OrtApi& api = library_->api();
    const auto options = library_->makeOptions(1, ORT_DISABLE_ALL);
    library_->check(api.DisableCpuMemArena(options.get()));
    OrtSession* session = nullptr;
    library_->check(api.CreateSessionFromArray(library_->environment(), modelBytes.data(), modelBytes.size(),
                                               options.get(), &session));
    session_.reset(session, api.ReleaseSession);
}

Session::Session(const Path& model, const Deployment& deployment) : library_(&Library::at(deployment.library)) {
    const OrtApi& api = library_->api();
    const bool saves = !deployment.optimisedModel.empty();
    const bool keepsLayout = saves && deployment.profile.empty();
    const auto options = library_->makeOptions(threadCount(), keepsLayout ? ORT_ENABLE_EXTENDED : ORT_ENABLE_ALL);
    const auto configure = [&](const char* key, const char* value) {
        library_->check(api.AddSessionConfigEntry(options.get(), key, value));
    };
    configure("session.force_spinning_stop", "1");  // frees the cores for other sessions between runs
    if (saves) {
        library_->check(api.SetOptimizedModelFilePath(options.get(), deployment.optimisedModel.c_str()));
        // Use external weights only when necessary, because ONNX Runtime then writes a subgraph's weights twice.
        if (deployment.isLarge) configure("session.optimized_model_external_initializers_file_name", "weights.bin");
    }
    if (!deployment.profile.empty()) library_->check(api.EnableProfiling(options.get(), deployment.profile.c_str()));
    OrtSession* session = nullptr;
    library_->check(api.CreateSession(library_->environment(), model.c_str(), options.get(), &session));
    session_.reset(session, api.ReleaseSession);
}

std::vector<Tensor> Session::run(const std::vector<std::string>& inputNames, const std::vector<Tensor>& inputs,
                                 const std::vector<std::string>& outputNames) const {
    const OrtApi& api = library_->api();
    std::vector<ValuePtr> owned(inputs.size());
    std::ranges::transform(inputs, owned.begin(), [&](const Tensor& input) { return library_->toValue(input); });
    std::vector<const OrtValue*> given(inputs.size());
    std::ranges::transform(owned, given.begin(), &ValuePtr::get);
    std::vector<OrtValue*> made(outputNames.size());
    library_->check(api.Run(session_.get(), nullptr, pointersTo(inputNames).data(), given.data(), given.size(),
                            pointersTo(outputNames).data(), made.size(), made.data()));
    owned.clear();
    for (OrtValue* value : made) owned.emplace_back(value, api.ReleaseValue);
    std::vector<Tensor> outputs(made.size());
    std::ranges::transform(owned, outputs.begin(), [&](const ValuePtr& value) { return library_->toTensor(value); });
    return outputs;
}

Tensor Session::rowsOfMaps(const Tensor& maps, const std::vector<std::string>& keys) const {
    const OrtApi& api = library_->api();
    OrtAllocator* allocator = nullptr;
    library_->check(api.GetAllocatorWithDefaultOptions(&allocator));
    const auto partOf = [&](const OrtValue* whole, size_t index) {
        OrtValue* part = nullptr;
        library_->check(api.GetValue(whole, static_cast<int>(index), allocator, &part));
        return ValuePtr(part, api.ReleaseValue);
    };
    size_t count = 0;
    library_->check(api.GetValueCount(maps.data<OrtValue>(), &count));
    std::vector<float> rows;
    for (size_t row = 0; row < count; ++row) {
        const ValuePtr map = partOf(maps.data<OrtValue>(), row);
        const Tensor names = library_->toTensor(partOf(map.get(), 0));
        const Tensor values = library_->toTensor(partOf(map.get(), 1));
        std::map<std::string, float> byKey;
        for (int64_t i = 0; i < names.size(); ++i)
            byKey[names.type() == DType::String ? names.data<std::string>()[i]
                                                : std::to_string(names.data<int64_t>()[i])] = values.data<float>()[i];
        for (const std::string& key : keys) rows.push_back(byKey[key]);
    }
    return Tensor::of(rows, {static_cast<int64_t>(count), std::ssize(keys)});
}

Path Session::endProfile() const {
    const OrtApi& api = library_->api();
    OrtAllocator* allocator = nullptr;
    library_->check(api.GetAllocatorWithDefaultOptions(&allocator));
    char* name = nullptr;
    library_->check(api.SessionEndProfiling(session_.get(), allocator, &name));
    Path file = name;
    library_->check(api.AllocatorFree(allocator, name));
    return file;
}

}  // namespace ql::ort
