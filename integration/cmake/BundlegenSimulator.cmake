# The part of BundlegenConfig.cmake that is particular to the simulator.

if(NOT SGX_MODE STREQUAL "SIM")
  message(FATAL_ERROR "SGX_MODE=${SGX_MODE} needs Intel's SDK: set SGX_SDK")
endif()

set(_bundlegen_sim "${_bundlegen_root}/runtime/sim")
set_property(GLOBAL PROPERTY _bundlegen_include "${_bundlegen_sim}/include")
set_property(GLOBAL PROPERTY _bundlegen_edl_flags --bridges builtin)

file(GLOB _bundlegen_sources "${_bundlegen_sim}/host/*.c")
add_library(bundlegen_sim SHARED EXCLUDE_FROM_ALL ${_bundlegen_sources})
set_target_properties(bundlegen_sim PROPERTIES C_VISIBILITY_PRESET default)
target_include_directories(bundlegen_sim PUBLIC "${_bundlegen_sim}/include")
target_link_libraries(bundlegen_sim PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(Bundlegen::untrusted INTERFACE bundlegen_sim)

target_include_directories(Bundlegen::trusted INTERFACE
  "${_bundlegen_sim}/include/tlibc" "${_bundlegen_sim}/include")
target_compile_options(Bundlegen::trusted INTERFACE -fPIC)
target_link_libraries(Bundlegen::trusted INTERFACE m)

file(GLOB _bundlegen_sources "${_bundlegen_sim}/enclave/*.c")
add_library(bundlegen_sim_enclave OBJECT EXCLUDE_FROM_ALL ${_bundlegen_sources})
set_target_properties(bundlegen_sim_enclave PROPERTIES C_VISIBILITY_PRESET default)
target_link_libraries(bundlegen_sim_enclave PRIVATE Bundlegen::trusted)

function(_bundlegen_add_image name)
  add_library(${name} MODULE ${ARGN} $<TARGET_OBJECTS:bundlegen_sim_enclave>)
  target_link_options(${name} PRIVATE -static-libstdc++
    "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../runtime/sim/enclave.lds")
  # A sanitizer's own symbols come from the application.
  if(NOT "${CMAKE_C_FLAGS} ${CMAKE_MODULE_LINKER_FLAGS}" MATCHES "-fsanitize=")
    target_link_options(${name} PRIVATE "LINKER:--no-undefined")
  endif()
endfunction()

function(_bundlegen_sign name config key output)
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_OBJCOPY}" --add-section ".enclave_config=${config}"
            "$<TARGET_FILE:${name}>" "${output}"
    DEPENDS ${name} "${config}"
    COMMENT "Configuring ${name}.signed.so"
    VERBATIM)
endfunction()
