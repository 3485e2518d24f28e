import numpy as np
import pytest

from truc_env.engine.jit import compiled
from truc_env.tables.workers import CHUNK, Workers, claim, post, posted


@compiled
def count_visits(board, caller, job):
    if caller:
        post(board, job, len(job[0]))
    start = stop = 0
    while True:
        start, stop = claim(board, caller, stop - start)
        if start == stop:
            return
        visits, amounts = posted(board, job)
        for row in range(start, stop):
            for amount in amounts:
                visits[row] += amount


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_each_row_of_each_job_is_done_once_before_the_caller_goes_on(threads, rng):
    workers, done = Workers(threads), []
    for rows in rng.integers(8 * CHUNK, size=500):
        visits, amounts = np.zeros(rows, np.int64), rng.integers(1, 9, size=300)
        workers.run(count_visits, (visits, amounts))
        assert (visits == amounts.sum()).all()
        done.append((visits, amounts.sum()))
    assert all((visits == total).all() for visits, total in done)
