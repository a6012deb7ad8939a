/* costs [WARM_UP_BARRIERS]
 *
 * Counts what rank 0's sends and receives would cost beside any adapter: all that is not the
 * provider's own work. It prints a line for each call, with tabs between
 *   instructions, allocations, locks, system calls,
 *   work requests, inline ones, registrations, and bytes copied through the library's buffers.
 * The first four come from single-stepping, and so only on x86-64 and for small messages. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "check.h"

enum { kTrapFlag = 0x100, kLock = 0xf0, kRounds = 9 };
enum {
  kInstructions,
  kAllocations,
  kLocks,
  kSystemCalls,
  kRequests,
  kInline,
  kRegistrations,
  kCopied,
  kCounters
};

static volatile long counts[kCounters];
static long warm_up;
static volatile int stepping;
static volatile int in_provider;
static struct ibv_context_ops provider;

/* SIGTRAP comes before each instruction, while the trap flag is set. */
static void on_trap(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  const unsigned char* next = (const unsigned char*)registers[REG_RIP];
  registers[REG_EFL] = stepping ? registers[REG_EFL] | kTrapFlag : registers[REG_EFL] & ~kTrapFlag;
  if (!stepping || in_provider) return;
  ++counts[kInstructions];
  counts[kAllocations] += next == (const unsigned char*)malloc;
  counts[kLocks] += next[0] == kLock;
  counts[kSystemCalls] += next[0] == 0x0f && next[1] == 0x05;
}

/* Once per kernel tick a rank looks for new connections. Stepping is so slow that every call
 * would seem to, so the clock that tells it stands still. */
int clock_gettime(clockid_t clock, struct timespec* time) {
  static struct timespec tick;
  if (clock != CLOCK_MONOTONIC_COARSE) return (int)syscall(SYS_clock_gettime, clock, time);
  if (!stepping) syscall(SYS_clock_gettime, clock, &tick);
  *time = tick;
  return 0;
}

static int left_provider(int result) {
  in_provider = 0;
  return result;
}

static int post_send(struct ibv_qp* pair, struct ibv_send_wr* request, struct ibv_send_wr** bad) {
  in_provider = 1;
  ++counts[kRequests];
  counts[kInline] += (request->send_flags & IBV_SEND_INLINE) != 0;
  if (request->opcode == IBV_WR_SEND) counts[kCopied] += request->sg_list->length;
  return left_provider(provider.post_send(pair, request, bad));
}

static int post_recv(struct ibv_qp* pair, struct ibv_recv_wr* request, struct ibv_recv_wr** bad) {
  in_provider = 1;
  return left_provider(provider.post_recv(pair, request, bad));
}

static int poll_cq(struct ibv_cq* queue, int most, struct ibv_wc* completions) {
  in_provider = 1;
  const int count = provider.poll_cq(queue, most, completions);
  for (int i = 0; i < count; ++i) {
    if (completions[i].opcode == IBV_WC_RECV) counts[kCopied] += completions[i].byte_len;
  }
  return left_provider(count);
}

#define REAL(name) ((__typeof__(name)*)dlsym(dlopen("libibverbs.so.1", RTLD_NOW), #name))

struct ibv_pd* ibv_alloc_pd(struct ibv_context* context) {
  provider = context->ops;
  context->ops.post_send = post_send;
  context->ops.post_recv = post_recv;
  context->ops.poll_cq = poll_cq;
  return REAL(ibv_alloc_pd)(context);
}

int ibv_dereg_mr(struct ibv_mr* mr) {
  ++counts[kRegistrations];
  return REAL(ibv_dereg_mr)(mr);
}

static void transfer(int sending, void* bytes, int size) {
  if (sending) MPI_Send(bytes, size, MPI_BYTE, 1 - rank, 0, WORLD);
  if (!sending) MPI_Recv(bytes, size, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

/* The least of each, since a round may also have to return credits or wait. The first round is
 * left out: a buffer is registered only once it comes back. */
static void count(const char* name, int sends, int size) {
  unsigned char* bytes = filled(size, 0);
  long least[kCounters] = {0};
  for (int round = 0; round < kRounds; ++round) {
    int ready = 0;
    for (long i = 0; i <= warm_up; ++i) MPI_Barrier(WORLD);
    if (rank == 1) {
      usleep(20000);
      /* A peer that sleeps would have to be woken. */
      while (sends && !ready) MPI_Iprobe(0, 0, WORLD, &ready, MPI_STATUS_IGNORE);
      transfer(!sends, bytes, size);
      usleep(100000); /* keeps the next barrier out of the count */
      continue;
    }
    usleep(60000);
    for (int i = 0; i < kCounters; ++i) counts[i] = 0;
    stepping = size < 100;
    raise(SIGTRAP);
    for (int i = 0; i < kRequests; ++i) counts[i] = 0;
    transfer(sends, bytes, size);
    stepping = 0;
    for (int i = 0; i < kCounters; ++i) {
      if (round <= 1 || counts[i] < least[i]) least[i] = counts[i];
    }
  }
  free(bytes);
  if (rank == 1) return;
  printf("%s", name);
  for (int i = 0; i < kCounters; ++i) {
    i < kRequests&& size >= 100 ? printf("\t-") : printf("\t%ld", least[i]);
  }
  puts("");
}

int main(int argc, char** argv) {
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  warm_up = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
  count("send 8 B", 1, 8);
  count("receive 8 B", 0, 8);
  count("send 1 MiB", 1, 1 << 20);
  count("receive 1 MiB", 0, 1 << 20);
  return MPI_Finalize();
}
