# Qwt's pkg-config file names Qt 5, so it is found by hand.
find_path(QWT_INCLUDE qwt_plot.h PATH_SUFFIXES qwt qwt-qt6 qt6/qwt REQUIRED)
find_library(QWT_LIBRARY NAMES qwt-qt6 qwt REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(quantlens_views STATIC ${sources})
set_target_properties(quantlens_views PROPERTIES AUTOMOC ON)
target_include_directories(quantlens_views SYSTEM PUBLIC ${QWT_INCLUDE})
target_link_libraries(quantlens_views PUBLIC quantlens_core Qt6::Widgets Qt6::Svg ${QWT_LIBRARY})
target_precompile_headers(quantlens_views PRIVATE ${standard_headers} <QtWidgets>)
