"""Runs trials in a child process, which TensorFlow or ONNX Runtime may crash or hang."""

import dataclasses
import multiprocessing
import os
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.ops.trial import MOST_DRAWS, Outcome

SECONDS_PER_STAGE = 180

# A child must not inherit the end of a pipe that is meant for another.
_forking = threading.Lock()


def run_trials(judge, cases, trials, jobs):
    """Yields each trial's outcomes by format, in order."""
    workers, idle = [Worker(judge, cases) for _ in range(jobs)], queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(trial):
        worker = idle.get()
        outcome = worker.run(trial)
        idle.put(worker)
        return outcome

    with ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(run, trials)
    for worker in workers:
        worker.close()


class Worker:
    """The child is forked, so TensorFlow is imported once. The parent must never run it."""

    def __init__(self, judge, cases):
        self._judge = judge
        self._cases = {case.name: case for case in cases}
        self._child = self._pipe = None

    def run(self, trial):
        stage, draw = "start-up", trial.first_draw
        if self._child is None:
            with _forking:
                self._start()
        self._pipe.send(trial)
        while (message := self._receive()) is not None:
            if isinstance(message, dict):
                return message
            stage, draw = message
        self.close()
        if stage != "TensorFlow":
            return self._judge.everywhere(Outcome("invalid", f"{stage} crashed or hung"))
        if draw >= MOST_DRAWS:
            return self._judge.everywhere(Outcome("broken", "TensorFlow crashes on every draw"))
        return self.run(dataclasses.replace(trial, first_draw=draw + 1))

    def close(self):
        if self._child is not None:
            self._child.kill()
            self._child.join()
            self._child = None

    def _start(self):
        self._pipe, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("fork")
        self._child = context.Process(target=self._serve, args=(theirs,), daemon=True)
        self._child.start()
        theirs.close()

    def _receive(self):
        try:
            return self._pipe.recv() if self._pipe.poll(SECONDS_PER_STAGE) else None
        except EOFError:
            return None

    def _serve(self, pipe):
        self._pipe.close()
        # TensorFlow logs each draw that it rejects.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        while True:
            trial = pipe.recv()
            try:
                outcome = self._judge.run(self._cases[trial.case], trial, lambda *at: pipe.send(at))
            except Exception as error:
                outcome = self._judge.everywhere(Outcome("broken", repr(error)))
            pipe.send(outcome)
