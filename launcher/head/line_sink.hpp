// Merges many writers into one stream, without ever mixing their lines.
//
// A line is held until it is whole. One that stays unfinished, such as a prompt, is shown anyway,
// and its writer has the floor: the others wait until it ends the line. If they wait too long, or
// it ends without doing so, a newline is put in for it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/clock.hpp"

namespace minimpi {

class LineSink {
 public:
  // A rank's stream, or minirun itself.
  struct Writer {
    int rank = -1;
    int stream = 0;
    auto operator<=>(const Writer&) const = default;
  };

  // How long an unfinished line may hold up the others: briefly if someone is watching.
  static constexpr Seconds kTerminalPatience = 1;
  static constexpr Seconds kFilePatience = 30;

  LineSink(bool label_lines, Seconds patience) : label_lines_(label_lines), patience_(patience) {}

  // No bytes means that the writer has finished.
  void add(Writer writer, std::string_view bytes, Seconds time);
  void advance(Seconds time);
  // Gives up waiting for any line to end.
  void flush();

  // What may be written now. The caller erases what it has.
  std::string ready;

 private:
  struct Held {
    std::string text;
    Seconds since;
    bool finished = false;
  };

  void emit(Writer writer, Held& held, size_t count);
  [[nodiscard]] bool keeps_floor(Seconds time) const;

  bool label_lines_;
  Seconds patience_;
  std::map<Writer, Held> held_;
  size_t held_bytes_ = 0;
  std::optional<Writer> mid_line_;  // whose line `ready` ends in the middle of
  bool has_floor_ = false;
};

}  // namespace minimpi
