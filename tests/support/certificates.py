"""A certificate authority of the test's own."""

import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context


class Authority:
    """`file` is what a client trusts."""

    def __init__(self, directory):
        directory.mkdir()
        self._directory = directory
        self._own = self._make("authority")
        self.file = str(self._own.certificate)

    def issue(self, name="IP:127.0.0.1"):
        extensions = ["-addext", f"subjectAltName={name}", "-addext", "basicConstraints=CA:FALSE"]
        return self._make(name.replace(":", "-"), "-CA", self._own.certificate, "-CAkey", self._own.key, *extensions)

    def _make(self, name, *options):
        identity = Identity(self._directory / f"{name}.pem", self._directory / f"{name}.key")
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"]
        command += ["-subj", f"/CN={name}", "-keyout", identity.key, "-out", identity.certificate, *options]
        subprocess.run(command, check=True, capture_output=True)
        return identity
