# The part of BundlegenConfig.cmake that is particular to Intel's SDK.

if(NOT EXISTS "${SGX_SDK}/bin/x64/sgx_sign")
  message(FATAL_ERROR
    "SGX_SDK=${SGX_SDK} has no bin/x64/sgx_sign; pass -DSGX_SDK= to build on the simulator")
endif()

if(SGX_MODE STREQUAL "SIM")
  set(_bundlegen_suffix _sim)
  # The simulation's libraries find each other only through an inherited RPATH.
  target_link_options(Bundlegen::untrusted INTERFACE
    "LINKER:--disable-new-dtags,-rpath,${SGX_SDK}/lib64")
elseif(SGX_MODE STREQUAL "HW")
  set(_bundlegen_suffix "")
else()
  message(FATAL_ERROR "SGX_MODE must be SIM or HW")
endif()

set_property(GLOBAL PROPERTY _bundlegen_include "${SGX_SDK}/include")
set_property(GLOBAL PROPERTY _bundlegen_edl_flags --edger8r "${SGX_SDK}/bin/x64/sgx_edger8r")

# Not a link directory: that would put the SDK's stand-in for the hardware library on the RPATH.
target_link_options(Bundlegen::untrusted INTERFACE "-L${SGX_SDK}/lib64")
target_include_directories(Bundlegen::untrusted INTERFACE "${SGX_SDK}/include")
target_link_libraries(Bundlegen::untrusted INTERFACE sgx_urts${_bundlegen_suffix} Threads::Threads)

target_include_directories(Bundlegen::trusted INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${SGX_SDK}/include/libcxx>"
  "${SGX_SDK}/include/tlibc" "${SGX_SDK}/include")
target_compile_options(Bundlegen::trusted INTERFACE
  -nostdinc $<$<COMPILE_LANGUAGE:CXX>:-nostdinc++> -fvisibility=hidden -fpie
  -ffunction-sections -fdata-sections -fstack-protector-strong)
target_link_libraries(Bundlegen::trusted INTERFACE
  "-Wl,--whole-archive,-lsgx_trts${_bundlegen_suffix},--no-whole-archive"
  "-Wl,--start-group,-lsgx_tstdc,-lsgx_tcxx,-lsgx_tcrypto,-lsgx_tservice${_bundlegen_suffix},--end-group")

function(_bundlegen_add_image name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)
  target_link_options(${name} PRIVATE -nostdlib "-L${SGX_SDK}/lib64"
    "LINKER:-Bstatic,-Bsymbolic,--no-undefined,-pie,-eenclave_entry,--export-dynamic"
    "LINKER:--defsym,__ImageBase=0,--gc-sections,-z,relro,-z,now,-z,noexecstack"
    "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../sdk-enclave.lds")
endfunction()

function(_bundlegen_sign name config key output)
  if(key)
    get_filename_component(key "${key}" ABSOLUTE)
  else()
    set(key "${CMAKE_CURRENT_BINARY_DIR}/${name}.test-key.pem")
    add_custom_command(OUTPUT "${key}" COMMAND openssl genrsa -3 -out "${key}" 3072 VERBATIM)
  endif()
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${SGX_SDK}/bin/x64/sgx_sign" sign -key "${key}" -config "${config}"
            -enclave "$<TARGET_FILE:${name}>" -out "${output}"
    DEPENDS ${name} "${config}" "${key}"
    COMMENT "Signing ${name}.signed.so"
    VERBATIM)
endfunction()
