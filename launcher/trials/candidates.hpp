// The changes that are worth a trial, and the remedy that some of them amount to.
#pragma once

#include "launcher/trials/search.hpp"
#include "launcher/trials/subject.hpp"

namespace minimpi {

Candidates candidates_for(const Subject& subject, const Snapshot& job,
                          const std::vector<int>& nodes);

// Fills in `remedy`, as yet unverified, and where what it changes is set.
void derive_remedy(const Subject& subject, const Snapshot& job, Trials& trials);

}  // namespace minimpi
