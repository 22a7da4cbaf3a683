# cmake -B build -DBundlegen_DIR="$(bundlegen --cmake-dir)" && cmake --build build && build/app
cmake_minimum_required(VERSION 3.20)
project(two_enclaves C CXX)

find_package(Bundlegen REQUIRED)

# Both enclaves have a `calls_served`, so the host's stubs need prefixes.
bundlegen_add_enclave(tickets SOURCES tickets.c EDL_FLAGS --use-prefix)
bundlegen_add_enclave(gate SOURCES gate.cpp EDL_FLAGS --use-prefix)

add_executable(app app.c)
target_link_libraries(app PRIVATE tickets::host gate::host)
target_compile_definitions(app PRIVATE ENCLAVE_DIR="${CMAKE_CURRENT_BINARY_DIR}")
