"""Certificates for tests of TLS."""

import subprocess


class Authority:
    def __init__(self, folder, name):
        self._folder = folder
        self.cert, self._key = self._make(name)

    def issue(self, name):
        """The paths of a certificate for thaw.test and 127.0.0.1, and of its key."""
        flags = ["-CA", self.cert, "-CAkey", self._key, "-addext", "basicConstraints=CA:FALSE"]
        return self._make(name, *flags, "-addext", "subjectAltName=DNS:thaw.test,IP:127.0.0.1")

    def _make(self, name, *flags):
        cert, key = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        command = ["openssl", "req", "-x509", "-nodes", "-subj", f"/CN={name}", *flags]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        subprocess.run([*command, "-out", cert, "-keyout", key], check=True, capture_output=True)
        return cert, key
