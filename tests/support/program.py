"""The program under test: one command run to its end, or one role left running."""

import json
import os
import re
import signal
import subprocess

import urllib3

from support.paths import BINARY
from support.process import Port, Process
from support.waiting import TIMEOUT_S

SANITIZER_REPORT = re.compile(r"^==\d+==.*Sanitizer|^SUMMARY: \w+Sanitizer|^\S+: runtime error: ", re.MULTILINE)


def environment(extra=None):
    """Ours, without what would override a test's configuration, and with every check made fatal."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("REVIEWFLEET_", "OTEL_"))}
    checks = {
        "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
        "G_DEBUG": "fatal-criticals",
        "G_SLICE": "always-malloc",  # or GLib's own allocator hides errors from AddressSanitizer
    }
    return checks | inherited | (extra or {})


def run(*arguments, env=None, check=True, timeout_s=2 * TIMEOUT_S, text=True, **options):
    """Runs `reviewfleet ARGUMENTS` and returns the CompletedProcess. `check=False` allows a failure, not a crash."""
    __tracebackhide__ = True
    command = [BINARY, *map(str, arguments)]
    done = subprocess.run(command, env=environment(env), capture_output=True, text=text, timeout=timeout_s, **options)
    stderr = done.stderr if text else done.stderr.decode(errors="replace")
    if SANITIZER_REPORT.search(stderr) or done.returncode < 0 or (check and done.returncode):
        raise AssertionError(f"reviewfleet {' '.join(command[1:])}: exit status {done.returncode}\n{stderr}")
    return done


class Role(Process):
    """A running producer, worker or merger. A test that expects it to fail sets `expected_status`."""

    def __init__(self, role, config_path, log_path, env=None, listen=None, arguments=()):
        self.role = role
        self.expected_status = 0
        self.terminated = False
        self.metrics_port = Port()
        command = [BINARY, role, "--config", config_path, "--metrics", self.metrics_port.address, *arguments]
        if role == "producer":
            self.listen = listen or Port()
            self.url = f"http://{self.listen.address}"
            command += ["--listen", self.listen.address]
        super().__init__(command, log_path, environment(env))

    def get(self, path):
        """From the metrics address."""
        return urllib3.request("GET", f"http://{self.metrics_port.address}{path}", retries=False, timeout=TIMEOUT_S)

    def ready(self):
        try:
            return self.get("/readyz").status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def wait_ready(self):
        self.wait_for(self.ready, f"the {self.role} to be ready", 2 * TIMEOUT_S)
        return self

    def metric(self, name, **labels):
        """The sum of the samples of this name that have these labels."""
        samples = re.findall(rf"^{re.escape(name)}(\{{.*\}})? (\S+)$", self.get("/metrics").data.decode(), re.MULTILINE)
        return sum(float(value) for have, value in samples if all(f'{k}="{v}"' in have for k, v in labels.items()))

    def logs(self, **fields):
        """The log lines so far that have these fields: `logs(level="error")`."""
        # The last piece is empty, or a line still being written.
        lines = [json.loads(line) for line in self.output.split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if fields.items() <= line.items()]

    def signal(self, number):
        self.terminated |= number in (signal.SIGTERM, signal.SIGINT)
        self.killed |= number == signal.SIGKILL
        super().signal(number)

    def terminate(self):
        """Sends SIGTERM and does not wait."""
        self.signal(signal.SIGTERM)

    def stop(self, timeout_s=TIMEOUT_S):
        """Sends SIGTERM, unless that was done, and expects a clean exit."""
        __tracebackhide__ = True
        if not self.terminated:
            self.terminate()
        if fault := self.fault_at_exit(timeout_s):
            raise AssertionError(fault)

    def fault_at_exit(self, timeout_s=TIMEOUT_S):
        """Waits for the exit, and describes what was wrong with the run, if anything."""
        try:
            status = self.wait(timeout_s)
        except subprocess.TimeoutExpired:
            self.kill()
            return f"the {self.role} was still running {timeout_s} s after SIGTERM\n{self.tail()}"
        if report := SANITIZER_REPORT.search(self.output):
            return f"sanitizer report in {self.log_path}\n{self.output[report.start() :][:8000]}"
        if status != self.expected_status and not (self.killed and status == -signal.SIGKILL):
            return f"the {self.role} ended with status {status}\n{self.tail()}"
        return None
