target_sources(minimpi PRIVATE
  agent_link.cpp deadlines.cpp deputy.cpp load.cpp phases.cpp pmi_client.cpp pmi_link.cpp
  pmi_rounds.cpp side_channel.cpp software.cpp standalone.cpp)
