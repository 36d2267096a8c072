cmake_minimum_required(VERSION 3.25)
if(SKBUILD)
  include(packaging/wheel.cmake)
endif()
project(Quantlens VERSION 0.1.0 LANGUAGES C CXX)

option(QUANTLENS_WINDOW "Build the window, which needs Qt and Qwt" ON)
option(QUANTLENS_TESTS "Build the tests, which need the window" ${QUANTLENS_WINDOW})
option(QUANTLENS_MODULE "Build the Python module, which needs nanobind" ON)
option(QUANTLENS_CUDA "Build the GPU module, if CUDA 13 and cuDNN 9 are found" ON)
option(QUANTLENS_WERROR "Treat compiler warnings as errors" OFF)
set(QUANTLENS_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize; with fuzzer-no-link, the fuzzers are built too")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(quantlens_options INTERFACE)
target_include_directories(quantlens_options INTERFACE ${PROJECT_SOURCE_DIR})
if(NOT MSVC)
  # No contraction: a fused chain of element-wise operators must round exactly as its nodes do one by one.
  # The code is position-independent since the Python module links it too.
  set(flags -Wall -Wextra -Wshadow -Wno-sign-compare -Wno-missing-field-initializers -ffp-contract=off
    -fPIC -fno-semantic-interposition
    $<$<BOOL:${QUANTLENS_WERROR}>:-Werror>)
  target_compile_options(quantlens_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endif()
if(QUANTLENS_SANITIZE)
  # With NDEBUG_SANITIZER, Abseil keeps the layouts of its prebuilt library.
  target_compile_definitions(quantlens_options INTERFACE QUANTLENS_SANITIZED NDEBUG_SANITIZER _GLIBCXX_ASSERTIONS)
  target_compile_options(quantlens_options INTERFACE -fsanitize=${QUANTLENS_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(quantlens_options INTERFACE -fsanitize=${QUANTLENS_SANITIZE})
endif()

# Most sources include these headers, so each library precompiles them.
set(standard_headers algorithm array atomic chrono cmath filesystem format functional map memory mutex numeric optional
  ranges set span string unordered_map variant vector)
list(TRANSFORM standard_headers REPLACE ".+" "<\\0>")

add_subdirectory(kernels)

# The time of a run is spent in the kernels. The rest compiles much sooner at -O1.
if(NOT MSVC)
  add_compile_options($<$<CONFIG:Release>:-O1>)
endif()
add_subdirectory(core)
if(QUANTLENS_WINDOW)
  find_package(Qt6 6.5 REQUIRED COMPONENTS Widgets Svg)
  add_subdirectory(views)
endif()
add_subdirectory(app)
add_subdirectory(packaging)
if(QUANTLENS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
