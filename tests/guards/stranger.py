"""stranger.py HOST:PORT|@ ... calls there over and over, until a file named `enough` appears.

A third of its calls hang up, a third send rubbish, and a third stay silent. "@" is every agent's
socket in this network namespace. It adds a line to `calls` for each 500 that were answered.
"""

import collections
import os
import random
import socket
import sys
from pathlib import Path


def listeners():
    for target in sys.argv[1:]:
        if target != "@":
            host, port = target.split(":")
            yield socket.AF_INET, (host, int(port))
            continue
        for line in Path("/proc/net/unix").read_text().splitlines():
            fields = line.split()
            if fields[3] == "00010000" and fields[-1].startswith("@"):
                yield socket.AF_UNIX, "\0" + fields[-1][1:]


def rubbish():
    # Some gets as far as the secret: a frame's length or none, and then the magic.
    start = random.choice([b"", b"minimpi\0", b"\x40\0\0\0minimpi\0", b"\xff\xff\xff\xff"])
    return start + os.urandom(random.randrange(200))


silent = collections.deque(maxlen=400)
answered = 0
while not Path("enough").exists():
    for family, address in list(listeners()) * 30:
        caller = socket.socket(family)
        caller.settimeout(0.2)
        try:
            caller.connect(address)
            if answered % 3 == 1:
                caller.send(rubbish())
        except OSError:
            continue
        if answered % 3 == 2:
            silent.append(caller)
        answered += 1
        if answered % 500 == 0:
            with open("calls", "a") as calls:
                print(answered, file=calls)
