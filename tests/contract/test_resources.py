"""Long or large work on the CPU can be stopped, and leaves the process whole."""

import contextlib
import os
import signal
import threading
import time
from functools import partial

import numpy as np
import pytest

from contract.case import Draw
from contract.catalogue import EVERYTHING, OPS, each
from contract.isolation import NEEDS_FORK, assert_all_pass, spare_memory
from contract.job import Job, assert_same

pytestmark = NEEDS_FORK
# These are CPU seconds over two threads, so a busy machine does not stretch them.
HEAD_START = 0.3
TIME_TO_STOP = 2.0
MANY_ROWS = 2**17


def interrupt_from(start):
    while time.process_time() < start + HEAD_START:
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)
    while time.process_time() < start + HEAD_START + TIME_TO_STOP:
        time.sleep(0.05)
    # There is no need to wait for an op that does not listen.
    os.kill(os.getpid(), signal.SIGXCPU)


def assert_stops(job, usual):
    slow = job.changed(job.case.slow(Draw("cpu")))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.process_time()
    threading.Thread(target=interrupt_from, args=(start,), daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        slow.result()
    assert time.process_time() - start < HEAD_START + TIME_TO_STOP
    assert_same(job.changed({}).run(), usual, job.case.tolerance)


@each(EVERYTHING, lambda case: case.slow)
def test_ctrl_c(case):
    job = Job(case, "cpu")
    assert_all_pass({"Ctrl-C": partial(assert_stops, job, job.changed({}).run())}, apart=True)


def hoard():
    """Takes the large free blocks that the heap inherited, which no limit would guard."""
    blocks = []
    with spare_memory(0), contextlib.suppress(MemoryError):
        while True:
            blocks.append(np.empty(2**18, np.uint8))
    return blocks


def fits(job, spare):
    blocks = hoard()
    try:
        with spare_memory(spare):
            job.result()
    except MemoryError:
        return False
    except RuntimeError as error:
        # What torch raises when its own allocation fails.
        if "allocate memory" not in str(error) and "bad_alloc" not in str(error):
            raise
        return False
    finally:
        blocks.clear()
    return True


def assert_survives(job, usual):
    large = Job(job.case, "cpu", rows=MANY_ROWS)
    # Each limit lets the op get to a later allocation.
    for step in range(12):
        if fits(large, int(2**18 * 1.6**step)):
            break
    assert_same(job.run(), usual, job.case.tolerance)


def assert_limited(job):
    assert not fits(job, 2**18)
    assert fits(job, 2**28)


@each(OPS, lambda case: case.name == "submanifold_map")
def test_the_limits_take_effect(case):
    assert_all_pass({"low and high": partial(assert_limited, Job(case, "cpu", rows=MANY_ROWS))}, apart=True)


@each(OPS)
def test_running_out_of_memory(case):
    job = Job(case, "cpu")
    assert_all_pass({"under each limit": partial(assert_survives, job, job.run())}, apart=True)
