find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX 1.18 REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(HighFive 3 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8>=10.43)
pkg_check_modules(magick REQUIRED IMPORTED_TARGET GraphicsMagick>=1.3.35)
pkg_check_modules(sound REQUIRED IMPORTED_TARGET sndfile>=1.1 soxr)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
# ONNX Runtime is loaded at run time: only its header is needed to build.
find_path(ONNXRUNTIME_INCLUDE onnxruntime_c_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)

# Makes generated/NAME_source.h, in which `constant` holds the text of the Python file NAME.py.
function(embed_python file constant)
  cmake_path(GET file STEM name)
  string(REGEX REPLACE "^_" "" name ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT generated/${name}_source.h @ONLY CONTENT
    "constexpr const char* @constant@ = R\"python(@text@)python\";\n")
endfunction()
embed_python(support/python_tool.py kPythonToolSource)
embed_python(task/chat_template.py kChatTemplateSource)
embed_python(deploy/genai.py kGenaiSource)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(quantlens_core STATIC ${sources}
  ../system/child_process.cpp ../system/files.cpp ../system/glob.cpp ../system/isolation.cpp ../system/process.cpp)
target_precompile_headers(quantlens_core PRIVATE ${standard_headers})
target_include_directories(quantlens_core SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE} ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(quantlens_core
  PUBLIC quantlens_kernels nlohmann_json::nlohmann_json
  PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf HighFive::HighFive
          PNG::PNG TIFF::TIFF Threads::Threads PkgConfig::zip PkgConfig::xxhash PkgConfig::pcre2 PkgConfig::utf8proc
          PkgConfig::sound ${magick_LINK_LIBRARIES} ${CMAKE_DL_LIBS})
set_source_files_properties(samples/picture.cpp PROPERTIES COMPILE_OPTIONS "-isystem;${magick_INCLUDEDIR}")
# Its loop over every weight needs vectorizing.
set_source_files_properties(quant/rounding/weight_scales.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>
  SKIP_PRECOMPILE_HEADERS ON)
if(QUANTLENS_SANITIZE MATCHES thread)  # which gives protobuf's messages a field that its prebuilt library lacks
  foreach(source ${sources})
    file(STRINGS ${source} includes_protobuf REGEX "^#include .(onnx/|core/model/(proto|schema_lookup).h)")
    if(includes_protobuf)
      set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
    endif()
  endforeach()
endif()
