#include "core/capture/h5_layout.h"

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
    // Closing at exit a file whose disk was full would crash inside the library.
    static const bool kIsReady = H5dont_atexit() >= 0;
    std::ignore = kIsReady;
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    concerning(path.string(), [&] {
        try {
            errno = 0;
            work();
        } catch (const HighFive::Exception& failure) {
            fail(ErrorKind::Io, errno == ENOSPC || errno == EDQUOT || errno == EFBIG
                                    ? "cannot write: " + std::generic_category().message(errno)
                                    : failure.what());
        }
    });
}

}  // namespace ql
