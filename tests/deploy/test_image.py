"""The image in $THAW_IMAGE, run as the compose file says, with a loopback of its own alone."""

import json
import os
import subprocess

import pytest

from tests.support.programs import ROOT
from tests.support.server import wait_for

MODEL = "/usr/local/share/thaw/shapes.pb"


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def podman(*arguments):
    return run("podman", "--events-backend=none", *arguments)


@pytest.fixture(scope="module")
def services():
    command = ["docker-compose", "--file", ROOT / "deploy/docker/compose.yaml"]
    return json.loads(run(*command, "config", "--format=json").stdout)["services"]


@pytest.fixture
def container(services):
    service = services["thaw"]
    flags = ["--detach", "--pull=never", "--network=none", "--cgroups=disabled"]
    flags += [f"--read-only={service['read_only']}", "--read-only-tmpfs=false"]
    flags += [f"--cap-drop={name}" for name in service["cap_drop"]]
    flags += [
        f"--security-opt={option.removesuffix(':true')}" for option in service["security_opt"]
    ]
    name = podman("run", *flags, os.environ["THAW_IMAGE"], *service["command"]).stdout.strip()
    try:
        wait_for(lambda: "listening on" in podman("logs", name).stderr)
        yield name
    finally:
        podman("rm", "--force", "--volumes", name)


def test_size():
    size = int(podman("image", "inspect", "--format={{.Size}}", os.environ["THAW_IMAGE"]).stdout)
    print(f"The image has {size / 1e6:.0f} MB.")
    assert size < 150e6


def test_only_loopback_is_published(services):
    assert {port["host_ip"] for s in services.values() for port in s["ports"]} == {"127.0.0.1"}


def test_it_converts_as_a_plain_user_on_a_read_only_root(container):
    script = f"""
        ((UID != 0))
        grep -E '^\\S+ / \\S+ ro,' /proc/mounts
        cd /scratch
        tar czf model.tgz {MODEL}
        for format in onnx ms; do
          thaw convert {MODEL} -o local.$format
          for model in {MODEL} model.tgz; do
            thaw convert $model -o remote.$format --server 127.0.0.1:50051
            cmp local.$format remote.$format
          done
        done
        exec 3<>/dev/tcp/127.0.0.1/9090
        printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3
        cat <&3"""
    metrics = podman("exec", container, "bash", "-ec", script).stdout
    assert 'thaw_requests_total{method="Convert",status="OK"} 4' in metrics

    podman("stop", container)
    assert podman("wait", container).stdout.strip() == "0"
    assert all(
        json.loads(line)["message"] for line in podman("logs", container).stderr.splitlines()
    )
