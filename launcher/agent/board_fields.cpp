#include "launcher/agent/board_fields.hpp"
#include "common/fd.hpp"
#include "common/text.hpp"

#include <fmt/format.h>
#include "launcher/agent/procfs.hpp"
#include "launcher/stacks/thread_ids.hpp"

namespace minimpi {
namespace {

ThreadWait wait_of(const board& source, const board_traffic& traffic, const board_thread& thread) {
  ThreadWait wait{.name = function_in(thread.call.name),
                  .site = site_of(source, thread.call.caller - 1),  // within the call
                  .any = thread.awaits == kBoardAwaitsAny};
  if (thread.script_line > 0) {
    wait.site.script = printable({thread.script, strnlen(thread.script, sizeof thread.script)});
    wait.site.line = thread.script_line;
  }
  const auto add = [&](const board_call& call) {
    const std::optional<PendingOperation> operation = operation_in(call);
    if (operation) wait.operations.push_back(*operation);
    // What involves nobody is complete, and that ends a wait for any.
    wait.untracked |= !operation && wait.any;
  };
  if (thread.awaits == kBoardAwaitsCall) {
    add(thread.call);
    add(thread.also_send);
    return wait;
  }
  wait.untracked = thread.untracked > 0;
  for (const board_request& request : first_of(traffic.requests, traffic.request_count)) {
    if (request.pending && request.awaited_by == &thread - source.threads + 1) add(request.call);
  }
  return wait;
}

// minimpi's library names the one peer that holds it up now, in a collective too.
ThreadWait exact_wait_of(const board& source) {
  const board_call& call = source.threads[0].call;
  const OperationKind kind = call.tag == BOARD_NONE            ? OperationKind::collective
                             : call.direction == kBoardSending ? OperationKind::send
                                                               : OperationKind::receive;
  const PendingOperation operation{function_in(call.name),
                                   kind,
                                   unless_none<int64_t>(call.communicator).value_or(0),
                                   unless_none(call.peer).value_or(-1),
                                   unless_none(call.tag).value_or(-1),
                                   unless_none<int64_t>(call.bytes),
                                   unless_none(call.root)};
  return {.name = operation.name,
          .site = site_of(source, call.caller - 1),
          .operations = {operation},
          .untracked = call.direction == kBoardNoDirection || call.peer < 0};
}

ExactWait exact_part_of(const board_exact& exact) {
  ExactWait part{.balance = exact.balance,
                 .communicator_name = text_in(exact.communicator_name),
                 .communicator_members = text_in(exact.communicator_members)};
  for (const board_message& message : first_of(exact.unreceived, exact.unreceived_count)) {
    part.unreceived.push_back(
        {.sender = message.sender,
         .tag = message.tag,
         .bytes = message.bytes,
         .collective = message.collective[0] != '\0' ? function_in(message.collective) : "",
         .communicator = unless_none<int64_t>(message.communicator),
         .communicator_name = text_in(message.communicator_name)});
  }
  return part;
}

CommunicatorRecord record_of(const board_communicator& communicator) {
  CommunicatorRecord record{communicator.id, members_in(communicator), communicator.collectives};
  for (uint64_t back = 0; back < std::min<uint64_t>(record.collectives, kBoardHistory); ++back) {
    const board_collective& call = communicator.latest[(record.collectives - back) % kBoardHistory];
    record.latest.push_back({function_in(call.name), unless_none(call.root)});
  }
  return record;
}

}  // namespace

std::optional<PendingOperation> operation_in(const board_call& call) {
  PendingOperation operation{.name = function_in(call.name),
                             .communicator = call.communicator,
                             .bytes = unless_none<int64_t>(call.bytes),
                             .root = unless_none(call.root)};
  if (call.direction == kBoardCollective) {
    operation.kind = OperationKind::collective;
    operation.number = call.tag;
    return operation;
  }
  if (call.direction != kBoardSending && call.direction != kBoardReceiving) return std::nullopt;
  operation.kind = call.direction == kBoardSending ? OperationKind::send : OperationKind::receive;
  operation.peer = static_cast<int>(call.peer);
  operation.tag = static_cast<int>(call.tag);
  return operation;
}

std::vector<MemberRun> members_in(const board_communicator& communicator) {
  std::vector<MemberRun> members;
  for (const board_run& run : first_of(communicator.members, communicator.run_count)) {
    members.push_back({run.first, run.stride, run.count});
  }
  return members;
}

WaitRecord copy_wait_record(const board& source, const board_traffic& traffic,
                            const board_exact* exact) {
  WaitRecord record{.closed = traffic.closed != 0,
                    .incomplete = traffic.incomplete != 0,
                    .overflow = static_cast<int>(traffic.overflow)};
  const auto threads = first_of(source.threads, source.thread_count);
  if (exact != nullptr) {
    record.threads = {exact_wait_of(source)};
    record.exact = exact_part_of(*exact);
  }
  for (const board_thread& thread : threads) {
    if (thread.waiting && !record.exact) record.threads.push_back(wait_of(source, traffic, thread));
  }
  if (record.incomplete) return record;
  for (const board_request& request : first_of(traffic.requests, traffic.request_count)) {
    const size_t thread = request.awaited_by - 1U;
    const bool awaited = thread < threads.size() && threads[thread].waiting;
    const auto operation = request.pending && !awaited ? operation_in(request.call) : std::nullopt;
    if (operation && operation->kind == OperationKind::receive) record.posted.push_back(*operation);
  }
  for (const board_account& account : traffic.ledger) {
    if (account.name == 0 && record.exact) break;  // the pages after it need not exist
    if (account.name == 0) continue;
    record.ledger.push_back({static_cast<int>((account.name - 1) / kBoardLanes),
                             static_cast<int>((account.name - 1) % kBoardLanes), account.sent,
                             account.received, account.sent_keys, account.received_keys});
  }
  std::ranges::sort(record.ledger, {},
                    [](const LedgerAccount& each) { return std::pair(each.peer, each.lane); });
  for (const auto& communicator : first_of(traffic.communicators, traffic.communicator_count)) {
    record.communicators.push_back(record_of(communicator));
  }
  return record;
}

Standstill copy_standstill(const board& source, const board_traffic& traffic) {
  Standstill standing;
  for (const board_lock& lock : first_of(traffic.locks, traffic.lock_count)) {
    standing.locks.push_back(
        {lock.window, lock.target, lock.exclusive != 0, caller_frame(source, lock.caller)});
  }
  const board_failure failure = traffic.failure;
  if (const auto call = operation_in(failure.call)) {
    standing.failed = {*call, caller_frame(source, failure.call.caller), failure.members,
                       source.progress - failure.progress};
  }
  for (const auto& communicator : first_of(traffic.communicators, traffic.communicator_count)) {
    standing.collectives.push_back(
        {communicator.id, communicator.collectives,
         CommunicatorRecord{.members = members_in(communicator)}.is_common()});
  }
  return standing;
}

Polling copy_polling(const board& source, const board_call& poll) {
  Polling polling{function_in(poll.name), caller_frame(source, poll.caller)};
  if (const auto probe = operation_in(poll)) polling.operations.push_back(*probe);
  return polling;
}

PolledRequests::PolledRequests(const board_traffic& traffic) {
  for (const board_request& request : first_of(traffic.requests, traffic.request_count)) {
    marks_.push_back(request.polled);
  }
}

void PolledRequests::add_new(const board_traffic& traffic, const board_call& latest_poll,
                             std::vector<PendingOperation>& operations) {
  constexpr size_t kMostOperations = 8;
  const bool is_probe = operation_in(latest_poll).has_value();
  for (size_t place = 0; place < marks_.size() && operations.size() < kMostOperations; ++place) {
    const board_request& request = traffic.requests[place];
    if (!marks_[place] || !request.pending || !request.polled) continue;
    if (request.polled == marks_[place] && (is_probe || !request.awaited_by)) continue;
    if (const auto operation = operation_in(request.call)) operations.push_back(*operation);
    marks_[place].reset();
  }
}

std::optional<UncaughtException> exception_in(const board& source) {
  // Exit handlers make a few calls. With more, a hook or a program that embeds Python has gone on.
  constexpr uint64_t kMostCallsOnTheWayOut = 100;
  const uint64_t raised_at = read_once(source.progress_at_exception);
  if (read_once(source.progress) - raised_at > kMostCallsOnTheWayOut) return std::nullopt;
  const std::string text = text_in(source.exception);
  const auto lines = split(text, "\n");
  if (lines.empty()) return std::nullopt;
  UncaughtException exception{printable(lines[0], 80)};
  // The last line is cut short if the traceback has filled its room.
  const size_t whole = lines.size() - (text.ends_with('\n') ? 0 : 1);
  for (size_t at = whole; at-- > 1;) {
    const auto [line, file] = split_once(lines[at], ' ');
    exception.frames.push_back(
        {.file = std::string(file), .line = parse_number<int>(line).value_or(0)});
  }
  attribute_frames(exception.frames);
  return exception;
}

std::optional<pid_t> first_free_thread(const board& source, const board_traffic& traffic,
                                       pid_t pid) {
  if (!traffic.multithreaded) return std::nullopt;
  const auto of_library = first_of(traffic.library_threads, traffic.library_thread_count);
  const auto is_accounted_for = [&](int tid) {
    return std::ranges::count(of_library, tid) > 0 ||
           std::ranges::any_of(
               first_of(source.threads, source.thread_count),
               [&](const board_thread& each) { return each.tid == tid && each.waiting; });
  };
  const auto id_of = [inner = InnerIds(pid)](const std::string& name) {
    return inner(parse_number<int>(name).value_or(0));
  };
  const std::vector<std::string> threads = names_in(fmt::format("/proc/{}/task", pid));
  if (threads.empty()) return 0;
  const auto free = std::ranges::find_if_not(threads, is_accounted_for, id_of);
  return free != threads.end() ? parse_number<pid_t>(*free) : std::nullopt;
}

}  // namespace minimpi
