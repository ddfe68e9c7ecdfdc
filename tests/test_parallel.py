import _thread
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from threadpoolctl import threadpool_info

import rstyle as rs
from rstyle.parallel import parallel_map
from tests.simulate import study, terms


def run(function, tasks, n_jobs=2, progress=False):
    return parallel_map(function, None, tasks, n_jobs=n_jobs, progress=progress, unit="task")


def blas_threads(*_):
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def process_id(*_):
    return os.getpid()


def test_keeps_order_and_limits_blas_only_inside():
    before = blas_threads()
    assert run(lambda _, task: task**2, range(20)) == [task**2 for task in range(20)]
    assert set(run(blas_threads, [0, 1])[0]) == {1}
    assert blas_threads() == before


def test_raises_a_tasks_error():
    with pytest.raises(ZeroDivisionError):
        run(lambda _, task: 1 / task, [1, 0, 2])


def test_progress_shows_only_if_forced(capsys):
    run(lambda *_: 0, range(3), progress=None)
    assert not capsys.readouterr().err
    run(lambda *_: 0, range(3), progress=True)
    assert "3/3" in capsys.readouterr().err


def test_uses_the_joblib_back_end_that_the_user_chose(data):
    fit = rs.bglm("y ~ x1 + poly(x2, 2)", data)
    on_threads = fit.cv(seed=1).measures
    with joblib.parallel_config(backend="loky"):
        assert os.getpid() not in run(process_id, [0, 1])
        assert fit.cv(seed=1, n_jobs=2).measures.equals(on_threads)


def test_fits_on_several_threads_agree_with_fits_in_turn(data):
    def fit(response):
        return rs.bglm(f"{response} ~ x1 + site", data).cv(seed=1).measures

    responses, before = ["y", "cost", "count"] * 3, blas_threads()
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(fit, responses))
    assert all(result.equals(fit(name)) for result, name in zip(together, responses, strict=True))
    assert blas_threads() == before


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_kernel_that_would_run_for_days(n_jobs):
    data = study(n=3000, p=30)

    def endless(*_):  # Rounding alone keeps the steps above this epsilon.
        rs.bglm(f"case ~ {terms(30)}", data, family="binomial", epsilon=1e-300, maxit=2**31 - 1)

    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            run(endless, [0, 1], n_jobs)
    finally:
        timer.cancel()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("rstyle")]


def test_importing_leaves_the_slow_libraries_for_later():
    slow = {"matplotlib", "statsmodels", "lifelines", "scipy.stats", "formulaic", "joblib", "tqdm"}
    code = f"import sys, rstyle; sys.exit(str({slow} & set(sys.modules)))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True).stderr.strip() == b"set()"
    )
