#include "core/capture/h5_layout.h"

#include <highfive/H5Utility.hpp>

#include "core/model/labels.h"

namespace ql {
namespace {

std::string escaped(const std::string& name) {
    if (name == ".") return "%2E";
    std::string result;
    for (const char c : name) result += c == '%' ? "%25" : c == '/' ? "%2F" : c == '\0' ? "%00" : std::string(1, c);
    return result;
}

}  // namespace

IdVector<TensorId, std::string> groupPaths(const Model& model) {
    const auto scopes = scopeLabels(model);
    IdVector<TensorId, std::string> paths;
    for (const Value& value : model.values)
        paths.add(text(value.graph == kMainGraph ? "" : "/scopes/" + escaped(scopes[value.graph]), "/tensors/",
                       escaped(value.name)));
    return paths;
}

void withHdf5(const Path& path, const std::function<void()>& work) {
    // Closing writes too. HighFive only logs its failures, as it closes in destructors.
    static bool closingFailed = false;
    [[maybe_unused]] static const bool kIsReady = [] {
        HighFive::register_logging_callback(
            [](HighFive::LogSeverity severity, const std::string&, const std::string&, int) {
                closingFailed = closingFailed || severity >= HighFive::LogSeverity::Error;
            });
        return H5dont_atexit() >= 0;  // closing at exit a file whose disk was full would crash inside the library
    }();
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    std::string problem;
    errno = 0;
    closingFailed = false;
    try {
        concerning(path.string(), work);
        if (!closingFailed) return;
        problem = "cannot write: HDF5 could not close it";
    } catch (const HighFive::Exception& failure) {
        problem = failure.what();
    }
    const bool isFull = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    fail(ErrorKind::Io, path.string(), ": ",
         isFull ? "cannot write: " + std::generic_category().message(errno) : problem);
}

}  // namespace ql
