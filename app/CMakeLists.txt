find_package(CLI11 2.3 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

add_compile_definitions(QUANTLENS_VERSION="${PROJECT_VERSION}")

add_executable(quantlens-helper helper/main.cpp)
target_link_libraries(quantlens-helper PRIVATE quantlens_core)

# The programs hold the text of the Python file that runs a user's code.
embed_python(python/quantlens/_user_code.py kUserCodeSource)
add_library(quantlens_user_code STATIC user_code/python_process.cpp)
target_include_directories(quantlens_user_code SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(quantlens_user_code PUBLIC quantlens_core)

file(GLOB sources CONFIGURE_DEPENDS commands/*.cpp)
add_library(quantlens_commands STATIC ${sources})
target_link_libraries(quantlens_commands PUBLIC quantlens_user_code)
target_precompile_headers(quantlens_commands PRIVATE ${standard_headers} <nlohmann/json.hpp>)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(quantlens-cli ${sources})
target_link_libraries(quantlens-cli PRIVATE quantlens_commands CLI11::CLI11)
add_dependencies(quantlens-cli quantlens-helper)

if(QUANTLENS_MODULE)
  add_subdirectory(python)
endif()

if(QUANTLENS_WINDOW)
  # A library, so that the tests drive the very window that users get.
  file(GLOB sources CONFIGURE_DEPENDS gui/*.cpp gui/*.h)
  list(FILTER sources EXCLUDE REGEX "/(main|allocator)\\.cpp$")
  add_library(quantlens_gui STATIC ${sources})
  set_target_properties(quantlens_gui PROPERTIES AUTOMOC ON)
  target_link_libraries(quantlens_gui PUBLIC quantlens_views quantlens_user_code)
  target_precompile_headers(quantlens_gui REUSE_FROM quantlens_views)
  add_dependencies(quantlens_gui quantlens-helper)
  set(resources ${PROJECT_SOURCE_DIR}/resources)
  qt_add_resources(quantlens_gui resources PREFIX / BASE ${resources} FILES ${resources}/quantlens.svg)
  file(GLOB_RECURSE sample CONFIGURE_DEPENDS ${resources}/sample/resnet/*)
  qt_add_resources(quantlens_gui sample PREFIX /sample BASE ${resources}/sample/resnet FILES ${sample})
  file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/docs/*.svg
    ${PROJECT_SOURCE_DIR}/docs/targets/*.md)
  qt_add_resources(quantlens_gui manual PREFIX /manual BASE ${PROJECT_SOURCE_DIR}/docs FILES ${pages})

  # glibc's malloc holds a lock for up to a quarter of a second while it sorts the pieces of a large graph that a job
  # has freed, and the window's thread then waits for that lock. The sanitizers bring an allocator of their own.
  add_library(quantlens_window_allocator OBJECT gui/allocator.cpp)
  target_link_libraries(quantlens_window_allocator PRIVATE Qt6::Core)
  if(NOT QUANTLENS_SANITIZE)
    find_package(TBB 2021 REQUIRED COMPONENTS tbbmalloc_proxy)
    target_link_libraries(quantlens_window_allocator INTERFACE TBB::tbbmalloc_proxy)
  endif()

  add_executable(quantlens gui/main.cpp)
  target_link_libraries(quantlens PRIVATE quantlens_window_allocator quantlens_gui)
endif()
