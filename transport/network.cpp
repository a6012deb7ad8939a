#include "transport/network.hpp"

#include <dlfcn.h>

#include "transport/tcp/tcp_transport.hpp"

namespace minimpi {

const VerbsModule& load_verbs(const std::filesystem::path& libraries) {
  const std::filesystem::path path = libraries / "minimpi-verbs.so";
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto* verbs =
      library == nullptr ? nullptr : static_cast<VerbsModule*>(dlsym(library, "minimpi_verbs"));
  if (verbs == nullptr) fail("dlopen", 0, dlerror());
  if (verbs->protocol != kProtocol) {
    fail("dlopen", 0, path.native() + " belongs to another release of minimpi");
  }
  return *verbs;
}

std::unique_ptr<Network> open_network(const Route& route, const Settings& settings,
                                      const Identity& identity, TransportOwner& owner,
                                      const std::filesystem::path& libraries,
                                      const std::vector<PortChoice>& rails) {
  if (route.network == NetworkKind::verbs) {
    raise_limit(RLIMIT_MEMLOCK);
    return load_verbs(libraries).open(rails.empty() ? std::vector{route.port} : rails, settings,
                                      identity, owner);
  }
  raise_limit(RLIMIT_NOFILE);
  return std::make_unique<TcpTransport>(settings, identity, owner);
}

}  // namespace minimpi
