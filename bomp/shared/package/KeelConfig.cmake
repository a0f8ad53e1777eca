# Keel's OpenMP runtime, for GCC, Clang and their Fortran compilers.
#
# This defines the target Keel::OpenMP, and makes a later find_package(OpenMP) choose Keel. So a
# project can be built on Keel as it is, with -DCMAKE_PROJECT_INCLUDE=<this file>.

get_filename_component(_keel_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(Keel_LIBRARY "${_keel_prefix}/lib/libgomp.so")
set(Keel_INCLUDE_DIR "${_keel_prefix}/include")

if(NOT TARGET Keel::OpenMP)
  add_library(Keel::OpenMP SHARED IMPORTED)
  set_target_properties(Keel::OpenMP PROPERTIES
    IMPORTED_LOCATION "${_keel_prefix}/lib/libgomp.so.1"
    IMPORTED_SONAME libgomp.so.1
    INTERFACE_COMPILE_OPTIONS -fopenmp
    INTERFACE_INCLUDE_DIRECTORIES "${Keel_INCLUDE_DIR}")
endif()

# They are forced, as an earlier configuration may have found the compiler's own runtime.
set(OpenMP_keel_LIBRARY "${Keel_LIBRARY}" CACHE FILEPATH "Keel's library" FORCE)
foreach(_keel_language C CXX Fortran)
  set(OpenMP_${_keel_language}_FLAGS -fopenmp CACHE STRING "The flags for OpenMP" FORCE)
  set(OpenMP_${_keel_language}_LIB_NAMES keel CACHE STRING "The libraries for OpenMP" FORCE)
  set(OpenMP_${_keel_language}_INCLUDE_DIR "${Keel_INCLUDE_DIR}" CACHE PATH "Where omp.h is" FORCE)
endforeach()
# A project that links with OpenMP_C_FLAGS alone has the compiler look the runtime up by name.
link_directories(BEFORE "${_keel_prefix}/lib")
unset(_keel_language)
unset(_keel_prefix)
