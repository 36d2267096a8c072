// The parts of the extension module quantlens._native. quantlens/_native.pyi declares what they bind.
#pragma once

#include <nanobind/nanobind.h>

#include "kernels/error.h"

namespace ql::python {

void bindWorkbench(nanobind::module_& module);
void bindCapture(nanobind::module_& module);

/// Converts text that may hold a model's names, which need not be UTF-8.
nanobind::object toText(std::string_view bytes);
[[noreturn]] void raiseError(const std::string& message);

/// Runs `work` without the GIL, and raises quantlens.Error for what it throws. An exception from Python code that the
/// work called passes as it is.
template <class Work>
auto withoutGil(const Work& work) {
    std::string message;
    try {
        const nanobind::gil_scoped_release released;
        return work();
    } catch (const nanobind::python_error&) {
        throw;
    } catch (const std::exception& failure) {
        message = messageOf(failure);
    }
    raiseError(message);
}

}  // namespace ql::python
