add_executable(judging EXCLUDE_FROM_ALL judging.cpp)
set_target_properties(judging PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(judging PRIVATE minimpi_launcher)
