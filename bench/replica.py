"""A thaw-server on loopback, to put under load."""

import contextlib
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from bench.measure import BIN_DIR, Command, Failed


class Replica:
    def __init__(self) -> None:
        self.address = "127.0.0.1:0"

    def __enter__(self) -> "Replica":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """On the same port as before."""
        command: Command = [BIN_DIR / "thaw-server", "--metrics-listen=127.0.0.1:0"]
        with tempfile.NamedTemporaryFile() as log:
            self.process = psutil.Popen([*command, "--listen", self.address], stderr=log)
            while not (found := re.search(r"listening on (\S+),", Path(log.name).read_text())):
                if self.process.poll() is not None:
                    raise Failed(Path(log.name).read_text())
                time.sleep(0.01)
        self.address = found[1]

    def stop(self) -> None:
        self.process.terminate()
        if status := self.process.wait(60):
            raise subprocess.CalledProcessError(status, "thaw-server")

    def footprint(self) -> tuple[int, int]:
        """Anonymous bytes and descriptors, once the calls are gone."""
        time.sleep(2)
        memory = self.process.memory_info()
        return memory.rss - memory.shared, self.process.num_fds()

    def kill_a_worker(self) -> bool:
        """Looks for one that has a job's files, and says whether it found one."""
        with contextlib.suppress(psutil.Error):
            workers = [w for nursery in self.process.children() for w in nursery.children()]
            if busy := [worker for worker in workers if worker.num_fds() > 4]:
                random.choice(busy).kill()
                return True
        return False
