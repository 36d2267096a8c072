# The GPU module, which the programs load at run time from ../lib/quantlens. They start without it.
find_program(CMAKE_CUDA_COMPILER nvcc PATHS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "No nvcc: building without the GPU module")
  return()
endif()
find_package(CUDAToolkit 13 QUIET)
find_path(CUDNN_INCLUDE cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV CUDNN_PATH PATH_SUFFIXES include)
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR} ENV CUDNN_PATH PATH_SUFFIXES lib)
if(NOT CUDAToolkit_FOUND OR NOT CUDNN_INCLUDE OR NOT CUDNN_LIBRARY)
  message(STATUS "No CUDA 13 with cuDNN 9: building without the GPU module")
  return()
endif()

set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
set(CMAKE_CUDA_STANDARD 20)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  # Each runs on the later GPUs of its major version too; the PTX of the last, on all newer ones.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 110-real 120)
endif()
enable_language(CUDA)

# Only cuDNN's own headers: the system's folder that may hold them would hide the compiler's C library.
file(GLOB cudnn_headers ${CUDNN_INCLUDE}/cudnn*.h)
foreach(header ${cudnn_headers})
  get_filename_component(name ${header} NAME)
  configure_file(${header} cudnn/${name} COPYONLY)
endforeach()

add_library(quantlens-cuda MODULE launch.cu blas.cpp dnn.cpp dnn_graph.cpp driver.cpp)
set_target_properties(quantlens-cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/quantlens LINKER_LANGUAGE CXX
  CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
target_include_directories(quantlens-cuda SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/cudnn)
target_link_libraries(quantlens-cuda PRIVATE quantlens_options CUDA::cudart_static CUDA::cublasLt ${CUDNN_LIBRARY})
# No contraction, as on the CPU. Subnormals are kept, and division is exact: both are nvcc's defaults.
target_compile_options(quantlens-cuda PRIVATE
  $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false $<$<BOOL:${QUANTLENS_WERROR}>:--Werror=all-warnings>>)
install(TARGETS quantlens-cuda LIBRARY DESTINATION lib/quantlens)

# The solver is a module of its own, so that a GPU still runs models where cuSOLVER is not installed.
if(TARGET CUDA::cusolver)
  add_library(quantlens-solver MODULE solver.cpp)
  set_target_properties(quantlens-solver PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/quantlens CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(quantlens-solver PRIVATE quantlens_options CUDA::cublas CUDA::cusolver)
  install(TARGETS quantlens-solver LIBRARY DESTINATION lib/quantlens)
else()
  message(STATUS "No cuSOLVER: the CPU will fit the weights")
endif()

# The compiler of generated kernels holds the text of the headers that they include.
if(NOT TARGET CUDA::nvrtc)
  message(STATUS "No NVRTC: a GPU will interpret element-wise chains")
  return()
endif()
foreach(name element_type.h function.h device/element.h device/lanes.h device/program_task.h device/chain.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../${name})
  file(READ ../${name} text)
  string(APPEND names "\"kernels/${name}\",")
  string(APPEND texts "R\"header(${text})header\",")
endforeach()
file(CONFIGURE OUTPUT generated/chain_headers.h @ONLY CONTENT
  "constexpr const char* kChainHeaderNames[] = {@names@};\nconstexpr const char* kChainHeaders[] = {@texts@};\n")
add_library(quantlens-nvrtc MODULE compiler.cpp)
set_target_properties(quantlens-nvrtc PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/quantlens CXX_VISIBILITY_PRESET hidden)
target_include_directories(quantlens-nvrtc SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(quantlens-nvrtc PRIVATE quantlens_options CUDA::nvrtc)
install(TARGETS quantlens-nvrtc LIBRARY DESTINATION lib/quantlens)
