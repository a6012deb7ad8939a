pkg_check_modules(pmix IMPORTED_TARGET pmix>=4.2)
if(NOT pmix_FOUND)
  message(WARNING "There is no libpmix 4.2 or later, so minirun will not start programs of Open MPI.")
  return()
endif()

add_executable(minimpi-pmix job_info.cpp main.cpp upcalls.cpp)
set_target_properties(minimpi-pmix PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/minimpi" INSTALL_RPATH_USE_LINK_PATH ON)
target_compile_options(minimpi-pmix PRIVATE -O1 -g1)
target_link_libraries(minimpi-pmix PRIVATE minimpi_common PkgConfig::pmix)
install(TARGETS minimpi-pmix RUNTIME DESTINATION lib/minimpi)
