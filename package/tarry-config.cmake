# find_package(tarry) defines the target tarry::tarry.

if(NOT TARGET tarry::tarry)
  get_filename_component(_tarry_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(tarry::tarry SHARED IMPORTED)
  set_target_properties(tarry::tarry PROPERTIES
    IMPORTED_LOCATION "${_tarry_prefix}/lib/libtarry.so.0"
    IMPORTED_SONAME "libtarry.so.0"
    INTERFACE_INCLUDE_DIRECTORIES "${_tarry_prefix}/include"
    INTERFACE_COMPILE_FEATURES "$<$<BOOL:${CMAKE_CXX_COMPILER_LOADED}>:cxx_std_17>")
  unset(_tarry_prefix)
endif()
