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


@pytest.mark.parametrize(
    "waiting",
    ["blur.run_files(sys.argv[1], sys.argv[2])", "next(kb.Video(sys.argv[1]).batches(blur))"],
)
def test_ctrl_c_ends_the_wait_for_a_silent_pipe(waiting, tmp_path):
    script = f"""
        blur = kb.builtin("blur")
        try:
            {waiting}
        except KeyboardInterrupt:
            print("interrupted")
    """
    os.mkfifo(tmp_path / "camera.mkv")
    process = python(script, tmp_path / "camera.mkv", tmp_path / "out.mp4")
    with open(tmp_path / "camera.mkv", "wb"):
        process.send_signal(signal.SIGINT)
        assert ending(process) == ("interrupted\n", "", 0)
    assert os.listdir(tmp_path) == ["camera.mkv"]


def test_calls_keep_none_of_their_arrays():
    script = """
        import resource
        invert, x = kb.builtin("invert"), np.ones((256, 256), np.float32)
        for count in [100, 2000]:
            for _ in range(count):
                invert.run(x.copy(), device="cpu").result.numpy()
            print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    """
    before, after = map(int, ending(python(script))[0].split())
    # In KiB. One array from each call would be 512,000.
    assert after - before < 50_000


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
