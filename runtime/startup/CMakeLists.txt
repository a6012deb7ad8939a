target_sources(minimpi PRIVATE
  agent_link.cpp crash.cpp load.cpp phases.cpp software.cpp standalone.cpp)
