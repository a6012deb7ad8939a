// The functions of the C library that the recorder comes before. Each passes the call on.
//
// They have glibc's versions, but hidden, so that neither dlsym nor musl's loader finds them.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/board_crash.h"
#include "recorder/recorder.h"

#define BEFORE(name)                                             \
  __asm__(".symver recorded_" #name ", " #name "@" FIRST_GLIBC); \
  __attribute__((visibility("default")))
#define ALSO_SINCE_2_34(name)                                      \
  __asm__(".symver recorded_new_" #name ", " #name "@GLIBC_2.34"); \
  __attribute__((visibility("default"),                            \
                 alias("recorded_" #name))) __typeof__(recorded_##name) recorded_new_##name

static struct {
  void *_exit, *dlsym, *pthread_create, *sigaction, *signal, *__sysv_signal;
  void *execve, *execvpe;
} following;

// Other libraries' constructors run before ours, and a sanitizer's before even strcmp works.
static void* follower(void** known, const char* name) {
  void* found = __atomic_load_n(known, __ATOMIC_RELAXED);
  if (found == NULL) __atomic_store_n(known, found = look_up(RTLD_NEXT, name), __ATOMIC_RELAXED);
  return found;
}
#define FOLLOWER(name) ((__typeof__(name)*)follower(&following.name, #name))

void* look_up(void* scope, const char* name) {
  static __typeof__(dlsym)* known;
  __typeof__(dlsym)* glibcs = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (glibcs == NULL) glibcs = dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);
  void* found = glibcs(scope, name);
  __atomic_store_n(&known, glibcs, __ATOMIC_RELAXED);  // last, so that dlsym's caller is this file
  return found;
}

// A library that gives up inside MPI_Init may leave by _exit, which runs no handler.
BEFORE(_exit) void recorded__exit(int status) {
  note_exit();
  FOLLOWER(_exit)(status);
}

// What follows the prefix, or null.
static const char* after(const char* prefix, const char* text) {
  while (*prefix != '\0' && *text == *prefix) ++prefix, ++text;
  return *prefix == '\0' ? text : NULL;
}

// Darshan looks up MPI_Init, MPI_Finalize and MPI I/O, so those alone are not taken for a gap.
static bool must_be_seen(const char* name) {
  name += name[0] == 'P' || name[0] == 'p';
  if (after("MPI_Init", name) || after("MPI_Finalize", name) || after("MPI_File_", name)) {
    return false;
  }
  return (after("MPI", name) || after("mpi_", name)) && dlvsym(RTLD_DEFAULT, name, "RECORDER");
}

// Calls through the address that this returns go round us, as do those of ctypes and Julia.
// It must be a tail call: RTLD_NEXT and RTLD_DEFAULT depend on who the caller is.
BEFORE(dlsym) void* recorded_dlsym(void* scope, const char* name) {
  if (must_be_seen(name)) note_gap();
  return FOLLOWER(dlsym)(scope, name);
}
ALSO_SINCE_2_34(dlsym);

struct thread_start {
  void* (*function)(void*);
  void* argument;
};

static void* run_library_thread(void* data) {
  static uint32_t started;
  const struct thread_start start = *(struct thread_start*)data;
  free(data);
  this_thread.starts_library_threads = this_thread.is_librarys = true;
  const uint32_t place = __atomic_fetch_add(&started, 1, __ATOMIC_RELAXED);
  if (place >= kBoardThreads) return start.function(start.argument);
  traffic->library_threads[place] = (int32_t)syscall(SYS_gettid);
  __atomic_fetch_add(&traffic->library_thread_count, 1, __ATOMIC_RELEASE);
  void* result = start.function(start.argument);
  traffic->library_threads[place] = 0;  // a thread of the program's may get this id
  return result;
}

// Only who started a thread tells the library's, which never send for the program, from its own.
BEFORE(pthread_create)
int recorded_pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                            void* (*function)(void*), void* argument) {
  __typeof__(pthread_create)* next = FOLLOWER(pthread_create);
  // Before glibc 2.34, libpthread may have been loaded with RTLD_LOCAL.
  if (next == NULL) next = find_next("pthread_create", __builtin_return_address(0));
  struct thread_start* start = this_thread.starts_library_threads ? malloc(sizeof *start) : NULL;
  if (start == NULL) return next(thread, attributes, function, argument);
  *start = (struct thread_start){function, argument};
  const int error = next(thread, attributes, run_library_thread, start);
  if (error != 0) free(start);
  return error;
}
ALSO_SINCE_2_34(pthread_create);

// A program that inspects, saves or calls the handler that it finds gets the one that it would
// have found without us.
BEFORE(sigaction)
int recorded_sigaction(int number, const struct sigaction* action, struct sigaction* found) {
  const int result = FOLLOWER(sigaction)(number, action, found);
  if (result == 0 && found != NULL) board_hide_handler(number, found);
  return result;
}

static sighandler_t unless_ours(int number, sighandler_t handler_found) {
  struct sigaction found = {.sa_handler = handler_found};
  board_hide_handler(number, &found);
  return found.sa_handler;
}

BEFORE(signal) sighandler_t recorded_signal(int number, sighandler_t action) {
  return unless_ours(number, FOLLOWER(signal)(number, action));
}

// What a program in strict ISO C calls for signal.
BEFORE(__sysv_signal) sighandler_t recorded___sysv_signal(int number, sighandler_t action) {
  return unless_ours(number, FOLLOWER(__sysv_signal)(number, action));
}

struct program {
  __typeof__(execve)* execute;
  const char* file;
  char* const* arguments;
};

static int execute(char* const* environment, void* data) {
  const struct program* program = data;
  return program->execute(program->file, program->arguments, environment);
}

static int execute_quietly(struct program program, char* const* environment) {
  return is_out_of_sight() ? without_recorder(environment, execute, &program)
                           : execute(environment, &program);
}

BEFORE(execve)
int recorded_execve(const char* file, char* const* arguments, char* const* environment) {
  return execute_quietly((struct program){FOLLOWER(execve), file, arguments}, environment);
}

BEFORE(execv) int recorded_execv(const char* file, char* const* arguments) {
  return execute_quietly((struct program){FOLLOWER(execve), file, arguments}, environ);
}

BEFORE(execvp) int recorded_execvp(const char* file, char* const* arguments) {
  return execute_quietly((struct program){FOLLOWER(execvpe), file, arguments}, environ);
}

__attribute__((constructor)) static void on_load(int count, char** arguments) {
  // When libc.so.6 is itself the program, as Grid Engine runs it, nothing comes after us.
  if (dlvsym == NULL || dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC) == NULL) return;
  // Now, because a signal handler or a forked child cannot take the loader's lock.
  (void)FOLLOWER(_exit), (void)FOLLOWER(pthread_create), (void)FOLLOWER(sigaction);
  (void)FOLLOWER(signal), (void)FOLLOWER(__sysv_signal);
  (void)FOLLOWER(execve), (void)FOLLOWER(execvpe);
  unbind_weak_references();
  follow_into_containers(count, arguments);
  join_watch(count, arguments);
}
