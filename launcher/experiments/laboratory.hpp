// The agent's side of experiments: it runs each in an errand, and always answers.
#pragma once

#include "launcher/control/messages.hpp"
#include "launcher/spawn/errand.hpp"

namespace minimpi {

class Laboratory {
 public:
  Laboratory(Channel& head, Errands& errands) : head_(head), errands_(errands) {}

  void handle(const ProbeOrder& order);
  void handle(const ProbeNote& note);
  void handle(const SurveyOrder& order);
  void handle(const LookUpOrder& order);

 private:
  struct Running {
    Channel* channel;
    ProbeEnd so_far;
  };

  Channel& head_;
  Errands& errands_;
  std::map<int, Running> probes_;
};

}  // namespace minimpi
