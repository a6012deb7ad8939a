file(GLOB sources CONFIGURE_DEPENDS */*.cpp diagnosis/rules/*.cpp)
add_library(minimpi_launcher STATIC ${sources})
target_link_libraries(minimpi_launcher
  PUBLIC minimpi_transport
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::hwloc)

add_executable(minirun main.cpp)
target_link_libraries(minirun PRIVATE minimpi_launcher)
install(TARGETS minirun RUNTIME DESTINATION bin)
