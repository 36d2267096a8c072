find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(TBB 2021 REQUIRED COMPONENTS tbb)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(dnnl 3 REQUIRED)
find_package(hwy 1.2 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp cpu/*.cpp device/*.cpp dispatch/*.cpp reference/*.cpp)
add_library(quantlens_kernels STATIC ${sources} ../system/system_limits.cpp)
target_precompile_headers(quantlens_kernels PRIVATE ${standard_headers})
target_link_libraries(quantlens_kernels
  PUBLIC quantlens_options
  PRIVATE OpenMP::OpenMP_CXX TBB::tbb Eigen3::Eigen DNNL::dnnl hwy::hwy)
# On x86 this leaves SSE2, AVX2 and AVX-512; newer targets have lower bits. Each further target compiles every vector
# kernel once more. On ARM it leaves NEON: the kernels keep vectors in arrays, which SVE's cannot be in.
target_compile_definitions(quantlens_kernels PRIVATE EIGEN_DONT_PARALLELIZE
  "HWY_DISABLED_TARGETS=(HWY_SCALAR|HWY_SSSE3|HWY_SSE4|(HWY_AVX3-1)|HWY_ALL_SVE)")

if(QUANTLENS_CUDA)
  add_subdirectory(cuda)
endif()
