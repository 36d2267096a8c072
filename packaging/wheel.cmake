# pip builds the wheel with the compiler and the libraries of the environment that ./dev keeps. If there is none yet,
# ./dev creates it, without the packages that pip has put on Python's path for this build.
set(dev ${CMAKE_CURRENT_LIST_DIR}/../dev)
execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH ${dev} exec printenv QUANTLENS_ENV
  OUTPUT_VARIABLE environment OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# These are the preset `dev`'s settings, so that the wheel holds the code that the tests have run.
set(CMAKE_C_COMPILER ${environment}/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${environment}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_CXX_COMPILER_LAUNCHER ${dev} exec ccache)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")
set(QUANTLENS_WERROR ON CACHE BOOL "")
list(PREPEND CMAKE_PREFIX_PATH ${environment})
set(CMAKE_BUILD_RPATH ${environment}/lib)
set(CMAKE_INSTALL_RPATH ${environment}/lib)
