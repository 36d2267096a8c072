#include "core/engine/ort.h"

#include <onnxruntime_c_api.h>

#include <cstdlib>
#include <cstring>

#include "core/support/library.h"

namespace ql::ort {
namespace {

using ValuePtr = std::shared_ptr<OrtValue>;

const OrtApiBase& base() {
    static const OrtApiBase* const kBase = concerning("ONNX Runtime is not available", [] {
        const char* chosen = std::getenv("QUANTLENS_ONNXRUNTIME");
        return reinterpret_cast<decltype(&OrtGetApiBase)>(
            loadSymbol(chosen != nullptr ? chosen : "libonnxruntime.so.1", "OrtGetApiBase"))();
    });
    return *kBase;
}

const OrtApi& api() {
    constexpr uint32_t kOldestApi = 17;  // has all that this file calls
    static const OrtApi* const kApi = base().GetApi(kOldestApi);
    if (kApi == nullptr) unsupported("ONNX Runtime ", version(), " is too old; 1.17 or later is needed");
    return *kApi;
}

void check(OrtStatus* status) {
    if (status == nullptr) return;
    std::string message = api().GetErrorMessage(status);
    api().ReleaseStatus(status);
    std::ranges::replace(message, '\n', ' ');
    if (message.find("ValidateOpsetForDomain") != std::string::npos)
        message = text("its opset is newer than version ", version(), " knows");
    unsupported("ONNX Runtime says: ", message);
}

OrtEnv* environment() {
    static OrtEnv* const kEnvironment = [] {
        OrtEnv* made = nullptr;
        check(api().CreateEnv(ORT_LOGGING_LEVEL_FATAL, "quantlens", &made));
        check(api().DisableTelemetryEvents(made));
        return made;
    }();
    return kEnvironment;
}

ValuePtr toValue(const Tensor& given) {
    if (given.type() == DType::Opaque) return {std::make_shared<Tensor>(given), given.data<OrtValue>()};
    if (given.type() != DType::String && storedBits(given.type()) < 8)
        unsupported(given.type(), " activations cannot be passed to ONNX Runtime");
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

Tensor toTensor(const ValuePtr& value) {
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
        unsupported(tensor.type(), " results cannot be taken from ONNX Runtime");
    } else if (tensor.size() > 0) {
        void* data = nullptr;
        check(api().GetTensorMutableData(value.get(), &data));
        std::memcpy(tensor.data(), data, tensor.byteSize());
    }
    return tensor;
}

std::vector<const char*> pointersTo(const std::vector<std::string>& names) {
    std::vector<const char*> pointers(names.size());
    std::ranges::transform(names, pointers.begin(), &std::string::c_str);
    return pointers;
}

}  // namespace

std::string version() { return base().GetVersionString(); }

Session::Session(std::string_view modelBytes) {
    OrtSessionOptions* made = nullptr;
    check(api().CreateSessionOptions(&made));
    const std::shared_ptr<OrtSessionOptions> options(made, api().ReleaseSessionOptions);
    check(api().SetIntraOpNumThreads(made, 1));
    check(api().SetSessionGraphOptimizationLevel(made, ORT_DISABLE_ALL));
    check(api().DisableCpuMemArena(made));
    OrtSession* session = nullptr;
    check(api().CreateSessionFromArray(environment(), modelBytes.data(), modelBytes.size(), made, &session));
    session_.reset(session, api().ReleaseSession);
}

std::vector<Tensor> Session::run(const std::vector<std::string>& inputNames, const std::vector<Tensor>& inputs,
                                 const std::vector<std::string>& outputNames) const {
    std::vector<ValuePtr> owned(inputs.size());
    std::ranges::transform(inputs, owned.begin(), toValue);
    std::vector<const OrtValue*> given(inputs.size());
    std::ranges::transform(owned, given.begin(), &ValuePtr::get);
    std::vector<OrtValue*> made(outputNames.size());
    check(api().Run(session_.get(), nullptr, pointersTo(inputNames).data(), given.data(), given.size(),
                    pointersTo(outputNames).data(), made.size(), made.data()));
    owned.clear();
    for (OrtValue* value : made) owned.emplace_back(value, api().ReleaseValue);
    std::vector<Tensor> outputs(made.size());
    std::ranges::transform(owned, outputs.begin(), toTensor);
    return outputs;
}

}  // namespace ql::ort
