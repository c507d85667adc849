"""The minimal adapter with a fault for each `OP:CASE=FAULT` among its arguments."""

import os
import signal
import subprocess
import sys
import time

import minimal

FAULTS = dict(argument.split("=") for argument in sys.argv[1:])


def misbehave(request):
    fault = FAULTS.get(f"{request['op']}:{request['case']['id']}")
    if fault == "raise":
        raise OSError(f"no room in {request['store']}/c \x1b[31m")
    if fault == "crash":
        print("giving up", file=sys.stderr, flush=True)
        subprocess.Popen(["sleep", "600"])  # keeps the pipe open
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "exit":
        sys.exit("out of patience")
    if fault == "hang":
        print('{"id": ', end="", flush=True)
        time.sleep(600)
    if fault == "chatter":
        print("hello", flush=True)
    if fault == "twice":
        print('{"id": 0}', flush=True)
    return fault


def write(request):
    if misbehave(request) == "forget":
        request["writes"].pop()
    return minimal.write(request)


def read(request):
    fault, answer = misbehave(request), minimal.read(request)
    last = answer["reads"][-1]
    if fault == "flip":
        last["data"] = last["data"][:-2] + "7f"
    if fault == "short":
        last["data"] = last["data"][:-8]
    return answer | ({"attributes": {}} if fault == "forget" else {})


minimal.serve(write, read)
