cmake_minimum_required(VERSION 3.20)
project(minimpi VERSION 0.1.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests and examples too" ON)
option(MINIMPI_SANITIZE "With Clang: AddressSanitizer, UBSan and the fuzzers" OFF)
set(MINIMPI_BUNDLE "" CACHE PATH "Libraries to install as lib/minimpi/bundled; see packaging/release")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Many small files would each parse the same standard headers. Compiling a directory as one is
# several times faster, so a name in an unnamed namespace must be unique within its directory.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# Pairing up scalar copies makes loads that the processor cannot forward from the stores before them.
add_compile_options(-fno-tree-slp-vectorize -fno-plt)
add_link_options(LINKER:--build-id LINKER:--gc-sections)
if(MINIMPI_SANITIZE)
  # The program brings the sanitizers' runtime; a C program's has no checks of C++ types.
  add_compile_options(-O1 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined,fuzzer-no-link
                      -fno-sanitize=vptr,function -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
else()
  # Loading libstdc++ and binding its symbols would be a quarter of a short job's time.
  add_link_options($<$<LINK_LANGUAGE:CXX>:-static-libstdc++>)
  set(self_contained LINKER:--no-undefined LINKER:--exclude-libs,ALL)
endif()

# The build tree has the shape of an installed prefix, so both are used in the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libdw>=0.176 libelf)
pkg_check_modules(rdma REQUIRED IMPORTED_TARGET libibverbs librdmacm)

# A static library of the sources in each subdirectory, which are compiled a directory at a time.
function(add_library_of_directories name)
  file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
  # This code spends its life waiting, and these halve the time to build it. Optimising it with the
  # sanitizers' checks inlined would take longer than all the tests.
  target_compile_options(${name} PRIVATE
    $<IF:$<OR:$<BOOL:${MINIMPI_SANITIZE}>,$<CONFIG:Debug>>,-O0,-O1> -g1)
endfunction()

add_subdirectory(common)
add_subdirectory(transport)
add_subdirectory(runtime)
add_subdirectory(recorder)
add_subdirectory(diagnosis)
add_subdirectory(launcher)
add_subdirectory(packaging)
if(BUILD_TESTING)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
