# The Python package. The build lays it out in build/python, with links to its sources and to the programs.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3 CONFIG REQUIRED)

# A wheel uses the stable ABI, for which nanobind's own part comes from the package nanobind-backend.
if(SKBUILD)
  set(backend BACKEND_MODULE nanobind_backend)
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE PROTECT_STACK ${backend} ${sources})
target_link_libraries(_native PRIVATE quantlens_commands)
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(_native quantlens-cli)

set(package ${PROJECT_BINARY_DIR}/python/quantlens)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS quantlens/*.py quantlens/*.pyi quantlens/py.typed)
foreach(file ${modules} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  get_filename_component(name ${file} NAME)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  # The whole installation is inside the package.
  install(TARGETS _native DESTINATION .)
  install(FILES ${modules} DESTINATION .)
  install(FILES _quantlens_programs.py DESTINATION ${SKBUILD_PLATLIB_DIR})
else()
  # Only `cmake --install --component python` installs it, since the archive and the Debian package have no Python.
  set(site lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/quantlens)
  install(TARGETS _native DESTINATION ${site} COMPONENT python EXCLUDE_FROM_ALL)
  install(FILES ${modules} DESTINATION ${site} COMPONENT python EXCLUDE_FROM_ALL)
  install(CODE "file(CREATE_LINK ../../../../bin \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${site}/bin\" SYMBOLIC)"
    COMPONENT python EXCLUDE_FROM_ALL)
endif()
