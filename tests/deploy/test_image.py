"""The image in $THAW_IMAGE, run as the compose file says, with no network but its own loopback."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import ROOT, SECONDS_PER_RUN

MODEL = "/usr/local/share/thaw/shapes.pb"


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS_PER_RUN)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Container:
    def __init__(self, name):
        self.root = Path(run("buildah", "mount", name).strip())
        self.config = json.loads(run("buildah", "inspect", name))["OCIv1"]["config"]

    def run(self, script):
        """As the image's user, on a read-only root, which `buildah run` cannot give."""
        set_up = f"""
            ip link set lo up
            cd {shlex.quote(str(self.root))}
            mount -t proc proc proc
            mount --bind /dev/null dev/null
            for path in {shlex.join(self.config["Volumes"])}; do mount -t tmpfs none .$path; done
            mount -o remount,bind,ro .
            exec setpriv --no-new-privs chroot --userspec={self.config["User"]} . "$@"
        """
        apart = ["unshare", "--mount", "--net", "--pid", "--kill-child"]
        inside = ["env", "-i", *self.config["Env"], "bash", "-exc", script]
        return run(*apart, "sh", "-ec", set_up, "sh", *inside)


@pytest.fixture(scope="module")
def container():
    name = run("buildah", "from", "--pull-never", os.environ["THAW_IMAGE"]).strip()
    yield Container(name)
    run("buildah", "rm", name)


@pytest.fixture(scope="module")
def services():
    command = ["docker-compose", "--file", ROOT / "deploy/docker/compose.yaml"]
    return json.loads(run(*command, "config", "--format=json"))["services"]


def test_size(container):
    size = int(run("du", "--summarize", "--bytes", container.root).split()[0])
    print(f"The image has {size / 1e6:.0f} MB.")
    assert size < 150e6


def test_only_loopback_is_published(services):
    assert {port["host_ip"] for s in services.values() for port in s["ports"]} == {"127.0.0.1"}


def test_it_converts_as_a_plain_user_on_a_read_only_root(container, services):
    server = shlex.join(container.config["Entrypoint"] + services["thaw"]["command"])
    output = container.run(f"""
        ((UID != 0))
        grep -qE '^\\S+ / \\S+ ro,' /proc/mounts
        cd /scratch
        {server} 2>log &
        tar czf model.tgz {MODEL}
        for format in onnx ms; do
          thaw convert {MODEL} -o local.$format >&2
          for model in {MODEL} model.tgz; do
            thaw convert $model -o remote.$format --server 127.0.0.1:50051 >&2
            cmp local.$format remote.$format
          done
        done
        exec 3<>/dev/tcp/127.0.0.1/9090
        printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3
        grep -F 'thaw_requests_total{{method="Convert",status="OK"}} 4' <&3 >&2
        kill $!
        wait $!
        cat log
    """)
    calls = [line for line in map(json.loads, output.splitlines()) if "request_id" in line]
    assert [call["status"] for call in calls] == ["OK"] * 4
