# What `cmake --install` lays out. package.py adds the libraries.
include(GNUInstallDirs)

set(manual ${CMAKE_CURRENT_BINARY_DIR}/quantlens-cli.1)
add_custom_command(OUTPUT ${manual} COMMAND quantlens-cli --man > ${manual} DEPENDS quantlens-cli)
add_custom_target(manual ALL DEPENDS ${manual})

foreach(entry bash:bash-completion/completions/quantlens-cli zsh:zsh/site-functions/_quantlens-cli
    fish:fish/vendor_completions.d/quantlens-cli.fish)
  string(REGEX MATCH "(.*):(.*)/(.*)" _ ${entry})
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${CMAKE_MATCH_3})
  add_custom_command(OUTPUT ${script} COMMAND quantlens-cli --completion ${CMAKE_MATCH_1} > ${script} DEPENDS quantlens-cli)
  add_custom_target(completion-${CMAKE_MATCH_1} ALL DEPENDS ${script})
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${CMAKE_MATCH_2})
endforeach()

# The library in the wheel of ONNX Runtime's makers. Without that wheel, the programs load the system's library.
find_package(Python COMPONENTS Interpreter)
set(packages ${Python_SITEARCH})
if(SKBUILD)  # whose Python is the user's, and not the environment's
  execute_process(COMMAND ${environment}/bin/python -I -c "import site; print(site.getsitepackages()[0])"
    OUTPUT_VARIABLE packages OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
file(GLOB onnxruntime CONFIGURE_DEPENDS ${packages}/onnxruntime/capi/libonnxruntime.so.1.*)
if(onnxruntime AND NOT CMAKE_CROSSCOMPILING)
  set(bundled ${PROJECT_BINARY_DIR}/lib/quantlens/libonnxruntime.so.1)
  configure_file(${onnxruntime} ${bundled} COPYONLY)
  install(FILES ${bundled} DESTINATION lib/quantlens)
  install(FILES ${packages}/onnxruntime/LICENSE ${packages}/onnxruntime/ThirdPartyNotices.txt
    DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/quantlens/licenses/onnxruntime)
endif()

install(TARGETS quantlens-cli quantlens-helper)
install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ../README.md ../CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/quantlens)
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/quantlens)
install(DIRECTORY ../resources/sample DESTINATION ${CMAKE_INSTALL_DATADIR}/quantlens PATTERN *.py EXCLUDE)

if(QUANTLENS_WINDOW)
  install(TARGETS quantlens)
  install(FILES quantlens.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES quantlens.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
  install(FILES quantlens.mime.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages RENAME quantlens.xml)
  install(FILES io.quantlens.Quantlens.metainfo.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/metainfo)
  install(FILES ../resources/quantlens.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
endif()

if(SKBUILD)
  install(CODE "execute_process(COMMAND \"${dev}\" exec python -B -E \"${CMAKE_CURRENT_SOURCE_DIR}/wheel_libraries.py\"
    \"\${CMAKE_INSTALL_PREFIX}\" \"${environment}\" COMMAND_ERROR_IS_FATAL ANY)")
endif()
