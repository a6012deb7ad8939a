"""Parks threads in stacks of many kinds, and writes down the stacks as Python sees them.

Once it has printed its pid, no stack changes. Its ids are those of /proc, even in a PID namespace.
"""

import asyncio
import itertools
import os
import sys
import threading
import time
import traceback

held = threading.Lock()
held.acquire()
ids = {}


def park():
    held.acquire()


def spin():
    for _ in itertools.count(): pass  # noqa: E701  # fmt: skip


def generator():
    yield 1
    yield park()


async def coroutine():
    await asyncio.sleep(0)
    park()


class Solver:
    def __init__(self, then):
        then()

    def method(self):
        return max(
            1,
            sum(
                [value for value in generator()],
            ),
        )


def construct():
    # After some calls, the interpreter enters __init__ in a way of its own.
    for then in [int] * 100 + [park]:
        Solver(then)


def größe():
    計算()


def 計算():
    𠀀()


def 𠀀():
    # The steps between these lines do not fit in one byte of a line table, nor does the bytecode.
    source = "x = [" + "id, " * 300 + "]" + "\n" * 5000 + "print(" + "\n" * 300 + "x, park())"
    exec(compile(source, "/nowhere/naïve 🐍.py", "exec"))


def recurse(depth):
    return recurse(depth - 1) if depth else park()


def identify(then):
    ids[threading.get_ident()] = os.path.basename(os.readlink("/proc/thread-self"))
    then()


def write_stacks():
    frames = {**sys._current_frames(), threading.get_ident(): sys._getframe(1)}
    with open("own", "w", encoding="utf-8") as own:
        for ident in sorted(frames, key=lambda ident: int(ids[ident])):
            for frame, line in itertools.islice(traceback.walk_stack(frames[ident]), 256):
                code = frame.f_code
                print(ids[ident], code.co_name, code.co_filename, line, sep="\t", file=own)
    return os.readlink("/proc/self").encode() + b"\n"


def has_arrived(thread):
    frame = sys._current_frames().get(thread.ident)
    code = frame and frame.f_code
    return code in (park.__code__, spin.__code__) and frame.f_lineno == code.co_firstlineno + 1


for target in (
    Solver(int).method,
    construct,
    größe,
    lambda: asyncio.run(coroutine()),
    lambda: recurse(400),
    spin,
):
    thread = threading.Thread(target=identify, args=[target], daemon=True)
    thread.start()
    while not has_arrived(thread):
        time.sleep(0.001)
identify(int)
os.write(1, write_stacks()) and held.acquire()
