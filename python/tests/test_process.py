"""Living in an interpreter: other threads, Ctrl-C, forks and exit."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

START = """
import os, sys, threading, time
import numpy as np
import kernbind as kb
x = np.ones((64, 64), np.float32)
"""


def python(script, *arguments):
    command = [sys.executable, "-c", START + textwrap.dedent(script), *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def ending(process):
    try:
        return (*process.communicate(timeout=60), process.returncode)
    finally:
        process.kill()


@pytest.mark.parametrize(
    "endless",
    [
        "blur.run(x, iterations=2**31 - 1)",
        "blur.run_files(sys.argv[1], sys.argv[2], iterations=2**31 - 1)",
        "next(kb.Video(sys.argv[1]).batches(blur.using(iterations=2**31 - 1)))",
    ],
)
def test_other_threads_run_during_work_and_ctrl_c_ends_it(endless, clip, tmp_path):
    script = f"""
        blur = kb.builtin("blur")
        blur.run(x, iterations=500)
        threading.Timer(1.5, print, ["working"], dict(flush=True)).start()
        try:
            {endless}
        except KeyboardInterrupt:
            print(blur.run(x, iterations=500).result.numpy().mean().round(3))
    """
    process = python(script, clip, tmp_path / "out.mp4")
    assert process.stdout.readline() == "working\n"
    process.send_signal(signal.SIGINT)
    output, errors, code = ending(process)
    assert (output, code) == ("1.0\n", 0), errors
    assert os.listdir(tmp_path) == []


def test_exit_is_clean_with_work_under_way(clip):
    script = """
        batches = kb.Video([sys.argv[1]] * 100).tensors((40, 24), 2)
        first = next(batches)
        view, capsule = first.numpy(), first.__dlpack__()
    """
    assert ending(python(script, clip)) == ("", "", 0)


def test_a_forked_child_gets_an_error_and_not_a_hang():
    script = """
        kb.array(x, "auto")
        if os.fork() == 0:
            try:
                kb.builtin("blur").run(x)
            except kb.DeviceError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    assert "`spawn`" in ending(python(script))[0]
