import os
import sys
import time

import pytest

from pagebell_core.runtime.process_pool import ProcessCrashedError, ProcessPool

MIB = 1024**2


def evaluate(request):
    return str(eval(request, {"os": os, "time": time})).encode()


def pool_of(**limits):
    return ProcessPool(evaluate, **{"size": 1, "seconds": 60, "max_memory_bytes": 512 * MIB, **limits})


async def test_a_process_is_reused_only_after_a_small_request():
    pool = pool_of(reuse_below=20)
    requests = [b"os.getpid()", b"os.getpid()" + b" " * 20, b"os.getpid()"]
    first, second, third = [await pool.call(lambda request=request: request) for request in requests]
    await pool.close()
    assert first == second != third


async def test_by_default_a_process_ends_with_its_call():
    process = int(await pool_of().call(lambda: b"os.getpid()"))
    with pytest.raises(ProcessLookupError):
        os.getpgid(process)


async def test_the_child_gets_no_setting_and_what_it_prints_is_no_answer(monkeypatch):
    monkeypatch.setenv("PAGEBELL_SMTP", "smtp://user:tiger@localhost")
    assert await pool_of().call(lambda: b"print('x', flush=True) or os.getenv('PAGEBELL_SMTP')") == b"None"


async def test_processor_time_is_limited_and_waiting_does_not_count():
    pool = pool_of(cpu_seconds=0.1)
    assert await pool.call(lambda: b"time.sleep(0.3)") == b"None"
    with pytest.raises(TimeoutError):
        await pool.call(lambda: b"all(True for _ in range(10**8))")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits address space")
async def test_memory_is_limited():
    with pytest.raises(ProcessCrashedError):
        await pool_of().call(lambda: b"len(bytes(1024**3))")
