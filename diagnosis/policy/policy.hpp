// What is done about a claim: whether it is told yet, how severely, and whether it stops the job.
// Nothing else decides any of that.
#pragma once

#include "diagnosis/rules/case.hpp"

namespace minimpi {

bool applies(const RuleEntry& rule, const Case& inquiry);

// Nothing while the claim is not worth a word. Its effect and grounds must be set.
std::optional<Ruling> ruling_on(const Claim& claim, const RuleEntry& rule,
                                const Analysis& analysis);

}  // namespace minimpi
