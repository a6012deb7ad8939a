#include "launcher/head/console.hpp"

#include <sys/stat.h>

#include <climits>

#include "common/finding.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostUnwritten = 1 << 20;
// How long an unfinished line may hold up the others: briefly if someone is watching.
constexpr Seconds kTerminalPatience = 1;
constexpr Seconds kFilePatience = 30;

}  // namespace

Console::Console(EventLoop& loop, bool label_lines) : loop_(loop) {
  std::array<struct stat, 2> files{};
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat& file = files[fd - 1];
    fstat(fd, &file);
    if (fd == STDERR_FILENO && file.st_dev == files[0].st_dev && file.st_ino == files[0].st_ino) {
      break;
    }
    const Seconds patience = isatty(fd) != 0 ? kTerminalPatience : kFilePatience;
    destinations_.push_back({fd, S_ISREG(file.st_mode), LineSink(label_lines, patience)});
  }
}

void Console::watch() {
  for (Destination& destination : destinations_) {
    destination.lines.advance(loop_.time());
    if (destination.lines.ready.empty()) continue;
    loop_.when_writable(destination.fd, [this, &destination] { write_out(destination); });
  }
}

void Console::print(const StreamData& output) {
  destinations_[index_of(output.stream)].lines.add({output.rank, static_cast<int>(output.stream)},
                                                   output.bytes, loop_.time());
}

void Console::say(std::string text) {
  if (text.empty()) return;
  flush();
  destinations_[index_of(Stream::err)].lines.add({}, coloured_for(STDERR_FILENO, std::move(text)),
                                                 loop_.time());
}

void Console::flush() {
  for (Destination& destination : destinations_) destination.lines.flush();
}

// The descriptor is shared with our parent, so it cannot be made non-blocking. But one that polls
// as writable takes PIPE_BUF bytes at once.
void Console::write_out(Destination& destination) {
  std::string& ready = destination.lines.ready;
  size_t done = 0;
  do {
    const size_t count = std::min(ready.size() - done, destination.is_file ? SIZE_MAX : PIPE_BUF);
    const ssize_t written = write(destination.fd, ready.data() + done, count);
    if (written < 0 && errno == EAGAIN) break;
    if (written < 0) write_error_ = errno;
    done = written < 0 ? ready.size() : done + written;
  } while (done < ready.size() && wait_for(destination.fd, POLLOUT, 0));
  ready.erase(0, done);
}

bool Console::has_room(Stream stream) const {
  return destinations_[index_of(stream)].lines.ready.size() < kMostUnwritten;
}

bool Console::drained() const {
  return std::ranges::all_of(destinations_,
                             [](const Destination& place) { return place.lines.ready.empty(); });
}

}  // namespace minimpi
