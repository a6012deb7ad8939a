#include "launcher/report/grid.hpp"

#include <fmt/core.h>

#include "common/text.hpp"

namespace minimpi {
namespace {

std::string grid_line(const std::array<std::string, 6>& cells) {
  return fmt::format("{:<15} {:<14} {:<17} {:>8}  {:>4}  {}\n", printable(cells[0]),
                     printable(cells[1]), printable(cells[2]), cells[3], cells[4], cells[5]);
}

std::string describe_output(const std::optional<OutputDifference>& output) {
  if (!output) return "-";
  if (*output == OutputDifference{}) return "same";
  std::string text = fmt::format("lines: {} missing, {} extra", output->missing, output->extra);
  if (output->missing > 0) text += "\n    - " + printable(output->a_missing_line, 120);
  if (output->extra > 0) text += "\n    + " + printable(output->an_extra_line, 120);
  return text;
}

}  // namespace

std::string format_grid_heading() {
  return grid_line({"MPI", "launcher", "outcome", "start-up", "exit", "output"});
}

std::string format_grid_row(const Trial& trial) {
  return grid_line({trial.library.version,
                    trial.launcher.empty() ? "minirun" : std::string(base_name(trial.launcher)),
                    trial.outcome, trial.start_up ? fmt::format("{:.2f} s", *trial.start_up) : "-",
                    trial.exit_status ? std::to_string(*trial.exit_status) : "-",
                    describe_output(trial.output)});
}

std::string format_grid(const Comparison& comparison) {
  std::string text = format_grid_heading();
  for (const Trial& trial : comparison.trials) text += format_grid_row(trial);
  return text;
}

}  // namespace minimpi
