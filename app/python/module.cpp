#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "app/python/bindings.h"
#include "core/support/chart.h"
#include "core/support/process.h"

namespace nb = nanobind;

namespace ql::python {

nb::object toText(std::string_view bytes) {
    return nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "replace");
}

void raiseError(const std::string& message) {
    PyErr_SetObject(nb::module_::import_("quantlens._errors").attr("Error").ptr(), toText(message).ptr());
    nb::raise_python_error();
}

}  // namespace ql::python

NB_MODULE(_native, module) {
    using ql::html::Chart;
    using Span = std::pair<double, double>;
    nb::set_leak_warnings(false);  // a notebook's variables often outlive the module
    module.attr("version") = QUANTLENS_VERSION;
    module.def("set_program", [](const nb::bytes& file) { ql::setProgramFile(file.c_str()); });
    ql::python::bindWorkbench(module);
    ql::python::bindCapture(module);
    nb::class_<Chart>(module, "Chart")
        .def("__init__", [](Chart* chart, double width, double height, Span x,
                            Span y) { new (chart) Chart(width, height, {x.first, x.second}, {y.first, y.second}); })
        .def("add_level", &Chart::addLevel)
        .def("add_ends", &Chart::addEnds)
        .def("add_line", &Chart::addLine)
        .def("add_dot", &Chart::addDot)
        .def("svg", &Chart::svg);
}
