file(GLOB sources CONFIGURE_DEPENDS */*.cpp diagnosis/rules/*.cpp)
add_library(minimpi_launcher STATIC ${sources})
set_target_properties(minimpi_launcher PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH directory)
  cmake_path(GET directory FILENAME group)
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
endforeach()
# It needs the kernel's tcp_info, which clashes with the C library's shorter one.
set_source_files_properties(probes/tcp_retransmissions.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# It spends its life waiting, and this halves the time to build it.
target_compile_options(minimpi_launcher PRIVATE -O1 -g1)
target_compile_definitions(minimpi_launcher PRIVATE
  MINIMPI_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
target_link_libraries(minimpi_launcher
  PUBLIC minimpi_transport
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::hwloc PkgConfig::elfutils)

# `minirun explain CODE` prints from the manual, so there is only one text to keep.
set(manual "${PROJECT_SOURCE_DIR}/docs/findings.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${manual}")
file(READ "${manual}" manual_text)
file(CONFIGURE OUTPUT findings_manual.inc CONTENT "R\"manual(@manual_text@)manual\"" @ONLY)
target_include_directories(minimpi_launcher PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(minirun main.cpp)
target_link_libraries(minirun PRIVATE minimpi_launcher)
install(TARGETS minirun RUNTIME DESTINATION bin)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
file(CREATE_LINK minirun "${PROJECT_BINARY_DIR}/bin/miniwatch" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/bin/miniwatch" DESTINATION bin)

add_subdirectory(pmix/server)
add_subdirectory(trials/hello)
