"""Child processes that a test can kill and freeze, and the ports they listen on."""

import resource
import signal
import socket
import subprocess
from pathlib import Path

from support.waiting import TIMEOUT_S, wait_until


class Port:
    """A loopback port that stays ours while its server is down or not yet up.

    Linux hands a bound port to nobody else, yet lets a server with SO_REUSEADDR listen on it.
    """

    def __init__(self):
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.number = self._reservation.getsockname()[1]
        self.address = f"127.0.0.1:{self.number}"

    def __del__(self):
        self._reservation.close()


class Process:
    """A started child whose stdout and stderr go to one file."""

    def __init__(self, command, log_path, env=None):
        self.log_path = Path(log_path)
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        self.killed = False
        self._frozen = False
        with self.log_path.open("ab") as log:
            self._popen = subprocess.Popen(
                [str(word) for word in command], stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env
            )
        self.pid = self._popen.pid

    @property
    def running(self):
        return self._popen.poll() is None

    @property
    def output(self):
        return self.log_path.read_text(errors="replace")

    def tail(self, lines=40):
        return "\n".join([f"--- {self.log_path}", *self.output.splitlines()[-lines:]])

    def memory_bytes(self):
        resident_pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return resident_pages * resource.getpagesize()

    def signal(self, number):
        self._popen.send_signal(number)

    def freeze(self):
        self._frozen = True
        self.signal(signal.SIGSTOP)

    def thaw(self):
        # At exit LeakSanitizer stops the process's threads, and waits for ever if a SIGCONT discards that stop.
        if self._frozen:
            self._frozen = False
            self.signal(signal.SIGCONT)

    def kill(self):
        self.killed |= self.running
        self._popen.kill()
        self._popen.wait()

    def wait(self, timeout_s=TIMEOUT_S):
        """The exit status, negative for a signal."""
        return self._popen.wait(timeout_s)

    def wait_for(self, condition, what, timeout_s=TIMEOUT_S):
        """As `wait_until`, but gives up as soon as the process ends."""
        __tracebackhide__ = True
        wait_until(lambda: not self.running or condition(), lambda: f"{what}\n{self.tail()}", timeout_s)
        if not self.running:
            raise AssertionError(f"exit status {self.wait()} while waiting for {what}\n{self.tail()}")


class Server:
    """A Process that can be started again on the same port and data. Subclasses supply `start`."""

    def __init__(self, directory):
        self.directory = Path(directory)
        self._port = Port()
        self.port = self._port.number
        self.address = self._port.address
        self.process = None

    @property
    def running(self):
        return self.process is not None and self.process.running

    def freeze(self):
        self.process.freeze()

    def thaw(self):
        self.process.thaw()

    def kill(self):
        if self.process:
            self.process.kill()

    def restart(self):
        """A crash and a recovery: SIGKILL, then a start with the same settings."""
        self.kill()
        return self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
