// Three duties, in this order: do no harm, say nothing false, never hang in silence. Speaking is
// cheap and can be taken back; stopping is neither. docs/my-job-hangs.md has this in words.
#include "diagnosis/policy/policy.hpp"

#include "diagnosis/analysis/progress.hpp"

namespace minimpi {
namespace {

// The option that ends a wait. miniwatch keeps only those that the user gave.
enum class Deadline { none, init, init_if_given, link, whole_job };

struct Treatment {
  Effect effect;
  Severity severity;  // short of its deadline
  // The times are multiplied by --patience.
  Seconds told_after = 0;
  Seconds told_if_working_after = 0;
  Seconds stacks_after = kForever;
  Deadline deadline = Deadline::none;
  // attach has been told that the job hangs, so it waits only until it has seen this for itself.
  std::optional<Severity> to_attach;
};

constexpr auto kTreatments = [] {
  using enum Effect;
  using enum Severity;
  using enum Deadline;
  constexpr Seconds never = kForever;
  // clang-format off
  return std::to_array<Treatment>({
      // effect       severity  told   if working  stacks  deadline       to attach
      {failure,       error,    0,     0,          0,      none},
      {failed_start,  error,    0,     0,          never,  init,          error},
      {slow_login,    warning,  5,     5,          never,  init},
      {late_rank,     warning,  5,     30,         30,     init,          error},
      {stalled_start, warning,  5,     300,        0,      init,          error},
      {slow_start,    warning,  30,    30,         0,      init_if_given, error},
      {paused_start,  warning,  5,     5,          0,      init_if_given, error},
      {idle_launch,   warning,  30,    never,      never,  init_if_given},
      {held_launch,   warning,  10,    10,         never,  init_if_given},
      {outage,        warning,  0,     0,          never,  link,          error},
      {silence,       warning,  10,    10,         never,  link},
      {pause,         warning,  5,     5,          0,      none,          error},
      {delay,         warning,  5,     5,          never,  none,          warning},
      {kernel_wait,   warning,  10,    10,         0,      none,          warning},
      {blocked_rank,  warning,  30,    30,         0,      none,          warning},
      {busy_rank,     warning,  300,   300,        0,      none,          warning},
      {likely_deadlock, warning, 15,   15,         0,      none,          error},
      {stall,         warning,  30,    never,      0,      none,          error},
      {overrun,       warning,  never, never,      never,  whole_job},
      {slowdown,      warning},
      {oddity,        warning},
      {notice,        note},
      {remark,        note},
  });
  // clang-format on
}();
static_assert(kTreatments.size() == static_cast<size_t>(Effect::remark) + 1 &&
              std::ranges::is_sorted(kTreatments, {}, &Treatment::effect));

// What grounds allow, for a claim that the job cannot go on.
enum class Stop { at_once, once_still, never };
struct Allowance {
  Severity severity;
  Stop under_minirun;
  Stop under_miniwatch;  // where the end of a failed job is its own launcher's business
};
constexpr Allowance kAllowances[] = {
    /* certain   */ {Severity::error, Stop::at_once, Stop::once_still},
    /* deduced   */ {Severity::error, Stop::once_still, Stop::once_still},
    /* suspected */ {Severity::warning, Stop::never, Stop::never},
};

struct TimeLimit {
  std::string_view option;
  Seconds seconds = 0;  // 0 is none
};

TimeLimit limit_of(Deadline deadline, const Claim& claim, const Snapshot& job) {
  const Settings& settings = job.settings;
  // Nobody knows that the job needs a path on which only our probes fail.
  const bool is_a_guess = claim.effect == Effect::outage && claim.grounds == Grounds::suspected;
  const bool has_defaults = job.mode != Mode::watch && !is_a_guess;
  const auto init = [&](bool by_default) {
    return TimeLimit{"--init-timeout",
                     by_default || settings.init_timeout_given ? settings.init_deadline() : 0};
  };
  switch (deadline) {
    case Deadline::none: return {};
    case Deadline::init: return init(has_defaults);
    case Deadline::init_if_given: return init(false);
    case Deadline::whole_job: return {"--timeout", settings.timeout};
    case Deadline::link:
      // doctor and attach cannot wait for a node to return.
      if (!job.is_followed()) return init(true);
      return {"--link-timeout",
              has_defaults || settings.link_timeout_given ? settings.link_deadline() : 0};
  }
  return {};
}

void decide_on_stop(const Claim& claim, const Analysis& analysis, Ruling& ruling) {
  const Snapshot& job = analysis.job;
  const Allowance& allowed = kAllowances[static_cast<size_t>(*claim.grounds)];
  Stop stop = job.mode == Mode::watch ? allowed.under_miniwatch : allowed.under_minirun;
  // minirun is the launcher, so it ends a job that has lost a rank, whatever is named as the cause,
  // and a start-up that provably cannot finish.
  const bool cannot_finish = !analysis.casualties.empty() || claim.effect == Effect::failed_start;
  if (job.mode == Mode::run && stop == Stop::once_still && cannot_finish) stop = Stop::at_once;

  const Seconds limit = job.settings.stillness_deadline();
  ruling.stops = stop == Stop::at_once || (stop == Stop::once_still && analysis.still_for >= limit);
  if (stop != Stop::once_still || job.ended()) return;
  if (const Seconds timeout = job.settings.timeout;
      timeout > 0 && job.elapsed >= timeout && !ruling.stops) {
    ruling.stops = true;
    ruling.stop = fmt::format("now: --timeout, {:g} s, has passed", timeout);
  } else if (limit == kForever) {
    ruling.stop = "never, as asked; Ctrl-C or scancel ends the job";
  } else if (limit == 0) {
    ruling.stop = "now, since --stop-after is 0";
  } else if (ruling.stops) {
    ruling.stop = fmt::format("now: the job has been still for --stop-after, {:g} s", limit);
  } else {
    ruling.stop = fmt::format(
        "once the job has been still for {:g} s; Ctrl-C or scancel ends it sooner, and "
        "--stop-after never leaves it alone",
        limit);
  }
}

std::optional<Ruling> by_the_tables(const Claim& claim, const RuleEntry& rule,
                                    const Analysis& analysis) {
  const Snapshot& job = analysis.job;
  const Treatment& treatment = kTreatments[static_cast<size_t>(*claim.effect)];
  const auto has_lasted = [&](Seconds time) { return claim.lasted >= job.settings.scaled(time); };
  const Seconds still_for = std::min(claim.lasted, claim.still_for);
  const bool is_only_ours =
      job.mode == Mode::watch && (rule.scope == Scope::own_login || rule.scope == Scope::own_node);

  Ruling ruling{.severity = std::max({treatment.severity,
                                      kAllowances[static_cast<size_t>(*claim.grounds)].severity,
                                      is_only_ours ? Severity::warning : Severity::error}),
                .only_on_request = claim.effect == Effect::remark,
                .wants_stacks = has_lasted(treatment.stacks_after)};
  // doctor is asked whether the cluster is all that it should be.
  if (job.mode == Mode::doctor && claim.effect == Effect::slowdown) {
    ruling.severity = Severity::error;
  }
  if (job.mode == Mode::attach && treatment.to_attach) {
    ruling.severity = *treatment.to_attach;
    const bool is_seen = treatment.told_after == 0 || still_for >= kHeldAfter;
    return is_seen ? std::optional(ruling) : std::nullopt;
  }

  const auto [option, limit] =
      is_only_ours ? TimeLimit{} : limit_of(treatment.deadline, claim, job);
  const bool is_straggler =
      claim.effect == Effect::slow_login && job.stopping && has_lasted(kStragglerTime);
  // Work that goes on and on may be a loop, but only the user can say that it is too much.
  const bool is_overworked =
      job.settings.init_timeout_given && claim.lasted >= kBusyPatience * limit;
  const bool is_overdue = limit > 0 && (still_for >= limit || is_overworked);
  if (is_overdue || (is_straggler && !is_only_ours)) {
    return Ruling{.severity = Severity::error,
                  .wants_stacks = true,
                  .stops = true,
                  .stop = is_overdue && job.is_followed()
                              ? fmt::format("now: {}{}, {:g} s, has passed",
                                            still_for >= limit ? "" : "ten times ", option, limit)
                              : ""};
  }

  if (still_for < job.settings.scaled(treatment.told_after) &&
      !has_lasted(treatment.told_if_working_after)) {
    return std::nullopt;
  }
  if (claim.effect == Effect::busy_rank && claim.lasted < kUnusualWait * job.longest_wait) {
    return std::nullopt;
  }
  if (!job.is_followed()) return ruling;
  if (ruling.severity == Severity::error) {
    decide_on_stop(claim, analysis, ruling);
  } else if (limit > 0) {
    ruling.stop =
        fmt::format("if nothing moves for {0}, {1:g} s; {0} 0 waits for ever", option, limit);
  }
  return ruling;
}

}  // namespace

bool applies(const RuleEntry& rule, const Case& inquiry) {
  const Snapshot& job = inquiry.job;
  const bool watched = job.mode == Mode::watch;
  const bool takes_asides = !watched || inquiry.has_cause() || job.settings.verbose;
  switch (rule.scope) {
    case Scope::own_agent: return !watched;
    case Scope::own_login: return !watched || launcher_is_stuck(job);
    case Scope::aside: return takes_asides;
    case Scope::of_a_stall: return takes_asides || inquiry.has_shown_everyone();
    case Scope::followed: return job.is_followed();
    case Scope::watch: return watched;
    case Scope::attach: return job.mode == Mode::attach;
    case Scope::doctor: return job.mode == Mode::doctor;
    default: return true;
  }
}

std::optional<Ruling> ruling_on(const Claim& claim, const RuleEntry& rule,
                                const Analysis& analysis) {
  std::optional<Ruling> ruling = by_the_tables(claim, rule, analysis);
  const auto is_among = [](const std::vector<int>& claimed, const std::vector<int>& told) {
    return claimed.empty() || std::ranges::count(told, claimed[0]) > 0;
  };
  for (const SeverityTold& told : analysis.job.severities_told) {
    if (told.code == rule.code && is_among(claim.nodes, told.nodes) &&
        is_among(claim.ranks, told.ranks) && (!ruling || ruling->severity != told.severity)) {
      return Ruling{.severity = told.severity, .stops = told.severity == Severity::error};
    }
  }
  return ruling;
}

}  // namespace minimpi
