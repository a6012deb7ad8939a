// Notes on the board an exception that ends a Python program. The interpreter then calls
// MPI_Finalize as if all were well, and by then it has forgotten why.
//
// An audit hook hears of it before any exit handler can block. It must run no Python code, which
// would clear the flag that makes a KeyboardInterrupt end the process by SIGINT. The functions used
// are public, and the same from 3.9 on.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/board_layout.h"

typedef int audit_hook(const char* event, void* arguments, void* context);

static struct {
  int (*is_initialized)(void);
  int (*add_pending_call)(int (*)(void*), void*);
  int (*add_audit_hook)(audit_hook*, void*);
  void* (*running_frame)(void);
  void* (*of_sys)(const char*);
  void* (*item)(void*, ssize_t);
  void* (*attribute)(void*, const char*);
  const char* (*text_of)(void*);
  long (*number_of)(void*);
  void (*clear_error)(void);
  void (*release)(void*);
} interpreter;

// A new reference, or null if there is no such attribute or no object.
static void* attribute_of(void* object, const char* name) {
  void* attribute = object != NULL ? interpreter.attribute(object, name) : NULL;
  interpreter.clear_error();
  return attribute;
}

// The same, in place of the reference to `object`.
static void* follow(void* object, const char* name) {
  void* attribute = attribute_of(object, name);
  interpreter.release(object);
  return attribute;
}

// Takes over the reference to `name`.
static void append_line(struct board* own, long number, void* name) {
  const char* text = name != NULL ? interpreter.text_of(name) : NULL;
  interpreter.clear_error();
  const size_t used = strlen(own->exception);
  char* end = own->exception + used;
  const size_t room = sizeof own->exception - used;
  if (text != NULL && number < 0) snprintf(end, room, "%s\n", text);
  if (text != NULL && number >= 0) snprintf(end, room, "%ld %s\n", number, text);
  interpreter.release(name);
}

// `arguments` are the hook, and the exception's type, value and traceback.
static int on_audit_event(const char* event, void* arguments, void* context) {
  struct board* own = context;
  if (strcmp(event, "sys.excepthook") != 0 || own->header.pid != getpid()) return 0;
  // The program goes on after one at a prompt, or in a callback.
  if (interpreter.of_sys("ps1") != NULL || interpreter.running_frame() != NULL) return 0;
  own->exception[0] = '\0';
  own->progress_at_exception = __atomic_load_n(&own->progress, __ATOMIC_RELAXED);
  append_line(own, -1, attribute_of(interpreter.item(arguments, 1), "__name__"));
  void* held = NULL;
  void* line = NULL;
  for (void* entry = interpreter.item(arguments, 3); (line = attribute_of(entry, "tb_lineno"));) {
    const long number = interpreter.number_of(line);
    interpreter.clear_error();
    interpreter.release(line);
    append_line(own, number < 0 ? 0 : number,
                follow(follow(attribute_of(entry, "tb_frame"), "f_code"), "co_filename"));
    entry = attribute_of(entry, "tb_next");
    interpreter.release(held);
    held = entry;
  }
  interpreter.release(held);
  return 0;
}

static int add_audit_hook(void* context) {
  if (interpreter.add_audit_hook(on_audit_event, context) != 0) interpreter.clear_error();
  return 0;
}

void board_catch_exceptions(struct board* own, void* (*find)(void*, const char*)) {
#define FIND(member, name) (interpreter.member = find(RTLD_DEFAULT, name))
  const bool is_python =
      FIND(is_initialized, "Py_IsInitialized") && FIND(add_pending_call, "Py_AddPendingCall") &&
      FIND(add_audit_hook, "PySys_AddAuditHook") && FIND(running_frame, "PyEval_GetFrame") &&
      FIND(of_sys, "PySys_GetObject") && FIND(item, "PyTuple_GetItem") &&
      FIND(attribute, "PyObject_GetAttrString") && FIND(text_of, "PyUnicode_AsUTF8") &&
      FIND(number_of, "PyLong_AsLong") && FIND(clear_error, "PyErr_Clear") &&
      FIND(release, "Py_DecRef");
#undef FIND
  // We may not hold the interpreter's lock, and waiting for it could hang.
  if (is_python && interpreter.is_initialized()) interpreter.add_pending_call(add_audit_hook, own);
}
