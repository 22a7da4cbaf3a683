# Builds enclaves: on Intel's SDK if SGX_SDK is set, else on the simulator.
#
#     find_package(Bundlegen REQUIRED)      # cmake -DBundlegen_DIR="$(bundlegen --cmake-dir)"
#     bundlegen_add_enclave(store SOURCES store.c)
#     target_link_libraries(app PRIVATE store::host)
#
# This writes store.signed.so into the current binary folder. The manual has the rest.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(Bundlegen_FOUND FALSE)
  set(Bundlegen_NOT_FOUND_MESSAGE "Bundlegen needs CMake 3.20 or later")
  return()
endif()
cmake_policy(VERSION 3.20...3.25)

get_filename_component(_bundlegen_root "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
# The command that belongs to these files: in a checkout, or in the prefix that holds the wheel.
find_program(Bundlegen_EXECUTABLE bundlegen
  HINTS "${_bundlegen_root}/.venv/bin" "${_bundlegen_root}/../../../../../bin"
  DOC "The bundlegen command")
if(NOT Bundlegen_EXECUTABLE)
  set(Bundlegen_FOUND FALSE)
  set(Bundlegen_NOT_FOUND_MESSAGE "The bundlegen command is not on PATH; set Bundlegen_EXECUTABLE")
  return()
endif()

# After an upgrade everything is generated again, since two versions cannot be mixed.
file(GLOB _bundlegen_own "${_bundlegen_root}/templates/*" "${_bundlegen_root}/runtime/*/*.h")

set(SGX_SDK "$ENV{SGX_SDK}" CACHE PATH "Intel's SDK; empty for bundlegen's simulator")
set(SGX_MODE SIM CACHE STRING "SIM or HW")

enable_language(C) # generated code is C, also in a C++ project
find_package(Threads REQUIRED)

# Each platform defines the targets Bundlegen::trusted and Bundlegen::untrusted, and the functions
# _bundlegen_add_image and _bundlegen_sign.
if(NOT TARGET Bundlegen::trusted)
  add_library(Bundlegen::trusted INTERFACE IMPORTED GLOBAL)
  add_library(Bundlegen::untrusted INTERFACE IMPORTED GLOBAL)
  if(SGX_SDK)
    include("${CMAKE_CURRENT_LIST_DIR}/BundlegenSdk.cmake")
  else()
    include("${CMAKE_CURRENT_LIST_DIR}/BundlegenSimulator.cmake")
  endif()
endif()

# Each side has a command of its own, since two targets that share one would race under make -j.
function(_bundlegen_generate target side edl)
  get_filename_component(stem "${edl}" NAME_WLE)
  get_filename_component(beside "${edl}" DIRECTORY)
  string(SUBSTRING "${side}" 0 1 letter)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.generated")
  set(base "${folder}/${stem}_${letter}")
  # CMake's makefiles add each depfile to this list and drop nothing from it, so an import that
  # was deleted would cause a rebuild every time. Without the list, they read the depfiles anew.
  set(known "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/compiler_depend.internal")
  add_custom_command(
    OUTPUT "${base}.h" "${base}.c" # Ninja wants the order of the depfile
    COMMAND "${Bundlegen_EXECUTABLE}" generate "${edl}" --${side} --${side}-dir "${folder}"
            --depfile "${base}.d" ${ARGN}
    COMMAND "${CMAKE_COMMAND}" -E rm -f "${known}"
    DEPENDS "${edl}" "${Bundlegen_EXECUTABLE}" ${_bundlegen_own}
    DEPFILE "${base}.d"
    COMMENT "Generating ${stem}_${letter}.c"
    VERBATIM)
  target_sources(${target} PRIVATE "${base}.c" "${base}.h")
  target_include_directories(${target} PUBLIC "${folder}" "${beside}")
  target_link_libraries(${target} PUBLIC Bundlegen::${side})
endfunction()

function(bundlegen_add_enclave name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EDL;CONFIG;KEY" "SOURCES;SEARCH_PATH;EDL_FLAGS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "usage: bundlegen_add_enclave(NAME SOURCES file... [EDL file] "
                        "[CONFIG file] [KEY file] [SEARCH_PATH folder...] [EDL_FLAGS flag...])")
  endif()
  if(NOT arg_EDL)
    set(arg_EDL "${name}.edl")
  endif()
  if(NOT arg_CONFIG AND EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${name}.config.xml")
    set(arg_CONFIG "${name}.config.xml")
  elseif(NOT arg_CONFIG)
    set(arg_CONFIG "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../default.config.xml")
  endif()
  get_filename_component(edl "${arg_EDL}" ABSOLUTE)
  get_filename_component(config "${arg_CONFIG}" ABSOLUTE)

  get_filename_component(beside "${edl}" DIRECTORY)
  get_property(platform_folder GLOBAL PROPERTY _bundlegen_include)
  get_property(flags GLOBAL PROPERTY _bundlegen_edl_flags)
  set(search "${beside}")
  foreach(folder IN LISTS arg_SEARCH_PATH platform_folder)
    get_filename_component(folder "${folder}" ABSOLUTE)
    string(APPEND search ":${folder}")
  endforeach()
  list(APPEND flags --search-path "${search}" ${arg_EDL_FLAGS})

  _bundlegen_add_image(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX ".so")
  _bundlegen_generate(${name} trusted "${edl}" ${flags})

  set(signed "${CMAKE_CURRENT_BINARY_DIR}/${name}.signed.so")
  _bundlegen_sign(${name} "${config}" "${arg_KEY}" "${signed}")
  add_custom_target(${name}_signed ALL DEPENDS "${signed}")

  add_library(${name}_host STATIC)
  add_library(${name}::host ALIAS ${name}_host)
  set_target_properties(${name}_host PROPERTIES POSITION_INDEPENDENT_CODE ON)
  _bundlegen_generate(${name}_host untrusted "${edl}" ${flags})

  # Whatever builds a host builds its enclave too, without relinking the host for it.
  add_dependencies(${name}_host ${name}_signed)
endfunction()
