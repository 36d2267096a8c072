find_package(Qt6 REQUIRED COMPONENTS Test)
find_package(Python REQUIRED COMPONENTS Interpreter)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
foreach(package Protobuf ONNX HighFive hwy)  # for the fuzzers, and to test each of Highway's targets
  find_package(${package} CONFIG REQUIRED)
endforeach()
set(CMAKE_AUTOMOC ON)

set(node_cases ${CMAKE_CURRENT_BINARY_DIR}/node-cases)
set(window_files ${CMAKE_CURRENT_BINARY_DIR}/window-files)
# Memory that nobody wrote holds garbage, in the pool and from malloc.
set(poison QUANTLENS_POISON=1 MALLOC_PERTURB_=165)
# NumPy's idle threads would spin on the cores that other tests need.
set(environment ${poison} OPENBLAS_NUM_THREADS=1 QT_QPA_PLATFORM=offscreen QUANTLENS_SOURCE=${PROJECT_SOURCE_DIR} QUANTLENS_WINDOW_FILES=${window_files}
  QUANTLENS_CLI=$<TARGET_FILE:quantlens-cli> ONNX_NODE_TESTS=${node_cases}
  PYTHONDONTWRITEBYTECODE=1 ORT_DISABLE_TELEMETRY=1 QUANTLENS_SANITIZE=${QUANTLENS_SANITIZE}
  QUANTLENS_CXX=${CMAKE_CXX_COMPILER} QUANTLENS_NVCC=$<$<TARGET_EXISTS:quantlens-cuda>:${CMAKE_CUDA_COMPILER}>)

add_library(quantlens_test_support STATIC support/tensors.cpp support/builder.cpp support/test_device.cpp
  support/device_models.cpp support/text_model.cpp)
target_link_libraries(quantlens_test_support PUBLIC quantlens_core PRIVATE Qt6::Test)
target_precompile_headers(quantlens_test_support PRIVATE ${standard_headers} <QTest>)
add_dependencies(quantlens_test_support quantlens-helper)

# A program for each file, linked with the library of the folder that it mirrors.
foreach(folder kernels core views app)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/test_*.cpp)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE quantlens_test_support Qt6::Test
      $<$<STREQUAL:${folder},views>:quantlens_views> $<$<STREQUAL:${folder},app>:quantlens_gui>)
    if(folder MATCHES "views|app")
      target_precompile_headers(${name} REUSE_FROM quantlens_views)
    else()
      target_precompile_headers(${name} REUSE_FROM quantlens_test_support)
    endif()
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}")
  endforeach()
endforeach()

target_link_libraries(test_walkthroughs PRIVATE quantlens_window_allocator)
target_link_libraries(test_recipe PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(test_blocks PRIVATE hwy::hwy)
target_link_libraries(test_products PRIVATE hwy::hwy)

add_test(NAME node_cases COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/cli/node_cases.py ${node_cases})
set_tests_properties(node_cases PROPERTIES FIXTURES_SETUP node_cases)
set_tests_properties(test_backend PROPERTIES FIXTURES_REQUIRED node_cases)

# The tuned kernels again, as a CPU without VNNI runs them.
add_test(NAME test_products_avx2 COMMAND test_products)
set_tests_properties(test_products_avx2 PROPERTIES ENVIRONMENT "${poison};ONEDNN_MAX_CPU_ISA=AVX2")

# ONNX Runtime and h5py judge the command line, and the files that the window test leaves.
file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME cli/${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider ${script})
  set_tests_properties(cli/${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
if(QUANTLENS_MODULE)
  file(GLOB scripts CONFIGURE_DEPENDS python/test_*.py)
  foreach(script ${scripts})
    get_filename_component(name ${script} NAME_WE)
    add_test(NAME python/${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider ${script})
    set_tests_properties(python/${name} PROPERTIES
      ENVIRONMENT "${environment};PYTHONPATH=${PROJECT_BINARY_DIR}/python:${CMAKE_CURRENT_SOURCE_DIR}/cli")
  endforeach()
endif()
# The longest tests start first, so that no core idles at the end.
set_tests_properties(cli/test_formats cli/test_random_graphs cli/test_hazards cli/test_recovery PROPERTIES COST 100)
set_tests_properties(cli/test_window_files PROPERTIES FIXTURES_REQUIRED window_files)
set_tests_properties(test_window PROPERTIES FIXTURES_SETUP window_files)

# Python's `tokenizers` judges this one, which the tests in cli/ find beside the command line.
add_executable(tokenize-lines support/tokenize.cpp)
target_link_libraries(tokenize-lines PRIVATE quantlens_core nlohmann_json::nlohmann_json Threads::Threads)

add_executable(window-bench bench/window_bench.cpp)
target_link_libraries(window-bench PRIVATE quantlens_window_allocator quantlens_gui)
add_executable(session-memory bench/session_memory.cpp)
target_link_libraries(session-memory PRIVATE quantlens_core)
add_executable(device-traffic bench/device_traffic.cpp)
target_link_libraries(device-traffic PRIVATE quantlens_test_support nlohmann_json::nlohmann_json)

# Every build compiles the fuzzers, so that they keep up with the code. Only Clang has libFuzzer to link them with.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_custom_target(fuzzers)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_library(${name}_object OBJECT ${source})
  target_link_libraries(${name}_object PRIVATE quantlens_core HighFive::HighFive ONNX::onnx)
  if(QUANTLENS_SANITIZE MATCHES fuzzer AND NOT name STREQUAL harness)
    add_executable(${name} EXCLUDE_FROM_ALL)
    target_link_libraries(${name} PRIVATE ${name}_object harness_object quantlens_core -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name})
  endif()
endforeach()
