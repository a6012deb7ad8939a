target_sources(minimpi PRIVATE
  agent_link.cpp last_resort.cpp load.cpp oob_channel.cpp phases.cpp pmi_bootstrap.cpp
  pmi_client.cpp pmi_fences.cpp pmi_link.cpp rail_check.cpp software.cpp standalone.cpp)
