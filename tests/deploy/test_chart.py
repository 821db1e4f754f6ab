"""The chart on a real API server, and the real programs with the arguments that it gives them."""

import base64
import json
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support.programs import ROOT
from tests.support.server import EXAMPLE, LOOPBACK, Server, wait_for

CHART = ROOT / "deploy/helm/thaw"


def render(cluster, *flags):
    text = cluster.run("helm", "template", "thaw", CHART, "--namespace=bare", *flags)
    return [document for document in yaml.safe_load_all(text) if document]


def pod_of(cluster, namespace, label):
    """A chart that breaks the pod standard installs all the same, but gets no Pod."""
    return wait_for(lambda: cluster.get(namespace, "pods", "-l", label)["items"])[0]["spec"]


def mounted_arguments(cluster, pod, folder):
    """Fills the Pod's volumes under `folder`, and gives its arguments with paths to there."""
    (container,) = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    for mount in container["volumeMounts"]:
        target = folder / mount["mountPath"].lstrip("/")
        target.mkdir(parents=True)
        if secret := volumes[mount["name"]].get("secret"):
            data = cluster.get("bare", "secret", secret["secretName"])["data"]
            for item in secret.get("items") or [{"key": key, "path": key} for key in data]:
                (target / item["path"]).write_bytes(base64.b64decode(data[item["key"]]))
    return [re.sub(r"(^|=)/", rf"\1{folder}/", argument) for argument in container["args"]]


@pytest.fixture(scope="module")
def installed(cluster):
    cluster.add_restricted_namespace("bare")
    cluster.run("helm", "install", "thaw", CHART, "--namespace=bare")
    return pod_of(cluster, "bare", "app.kubernetes.io/name=thaw")


@pytest.fixture(scope="module")
def server(cluster, installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pod")
    with Server(folder, *mounted_arguments(cluster, installed, folder), *LOOPBACK) as running:
        yield running


def run_client(cluster, thaw, server, pod, folder, model):
    """Runs a client's Pod, with `server` standing in for the Service that it names."""
    arguments = mounted_arguments(cluster, pod, folder)
    (folder / model).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(EXAMPLE, folder / model)
    (address,) = (argument for argument in arguments if argument.startswith("--server="))
    arguments.remove(address)
    name = re.split("[=:]", address)[1]
    cluster.get("bare", "service", name.partition(".")[0])
    arguments += ["--server", server.address, "--tls-server-name", name]
    done = thaw(*arguments)
    assert done.returncode == 0, done.stderr
    assert next(folder.rglob("*.onnx")).read_bytes() == thaw.convert(EXAMPLE).path.read_bytes()
    without_token = thaw(*(argument for argument in arguments if "--token-file" not in argument))
    assert "unauthenticated" in without_token.stderr


def test_a_bare_install_is_authenticated_and_passes_its_test(cluster, thaw, server, tmp_path):
    (pod,) = render(cluster, "--show-only=templates/tests/convert.yaml")
    (tmp_path / "pod.json").write_text(json.dumps(pod))
    cluster.run("kubectl", "create", "-f", tmp_path / "pod.json")
    model = "usr/local/share/thaw/shapes.pb"
    run_client(cluster, thaw, server, pod["spec"], tmp_path / "pod", model)
    assert server.get("/readyz")[0] == 200


def test_the_example_job(cluster, thaw, server, tmp_path):
    cluster.run("kubectl", "-n", "bare", "create", "-f", ROOT / "deploy/examples/job.yaml")
    pod = pod_of(cluster, "bare", "job-name=convert-models")
    run_client(cluster, thaw, server, pod, tmp_path / "pod", "models/shapes.pb")


def test_secrets_survive_an_upgrade(cluster, installed):
    def secrets():
        found = cluster.get("bare", "secret", "thaw-tls", "thaw-token")
        return [secret["data"] for secret in found["items"]]

    before = secrets()
    cluster.run("helm", "upgrade", "thaw", CHART, "--namespace=bare", "--set=replicas=3")
    assert secrets() == before


def test_other_values_are_admitted(cluster, tmp_path):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "9Gi"}}}
    values = {
        "autoscaling": {"enabled": True, "targetQueueDepth": 2},
        "dashboard": {"enabled": True},
        "scratch": {"ephemeral": {"volumeClaimTemplate": {"spec": claim}}},
        "server": {"max-nodes": 20_000_000},
        "tls": {"existingSecret": "mine", "clientCaSecret": "theirs"},
        "token": {"enabled": False},
    }
    (tmp_path / "values.json").write_text(json.dumps(values))
    cluster.add_restricted_namespace("other")
    cluster.run("helm", "install", "x", CHART, "-n", "other", "-f", tmp_path / "values.json")
    arguments = pod_of(cluster, "other", "app.kubernetes.io/name=thaw")["containers"][0]["args"]
    assert {"--max-nodes=20000000", "--tls-client-ca=/etc/thaw/client-ca/ca.crt"} <= set(arguments)
    assert len(cluster.get("other", "hpa", "x-thaw")["spec"]["metrics"]) == 2


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("replica=1", "replica"), ("server.wokers=1", "wokers"), ("token.enabled=false", "insecure")],
)
def test_wrong_values(cluster, setting, cause):
    done = cluster.attempt("helm", "template", CHART, "--set", setting)
    assert done.returncode != 0
    assert cause in done.stderr


def test_metrics_alerts_and_dashboard_agree(cluster, thaw, tmp_path):
    flags = [f"--set={part}.enabled=true" for part in ("serviceMonitor", "alerts", "dashboard")]
    objects = {document["kind"]: document for document in render(cluster, *flags)}
    assert objects["ServiceMonitor"]["spec"]["endpoints"][0]["port"] == "metrics"
    rules = objects["PrometheusRule"]["spec"]
    panels = json.loads(objects["ConfigMap"]["data"]["thaw.json"])["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    records = [{"record": f"panel{n}", "expr": query} for n, query in enumerate(queries)]
    rules["groups"].append({"name": "dashboard", "rules": records})
    (tmp_path / "rules.json").write_text(json.dumps(rules))
    cluster.run("promtool", "check", "rules", tmp_path / "rules.json")
    cluster.run("promtool", "check", "config", ROOT / "deploy/docker/prometheus.yaml")

    (tmp_path / "m.pbtxt").write_text('node { name: "a" op: "Frob" }')
    with Server(tmp_path) as plain:
        thaw.refusal(tmp_path / "m.pbtxt", "--outputs=a", "--server", plain.address)
        metrics = plain.get("/metrics")[1]
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    served = set(re.findall(r"^thaw_\w+", metrics, re.MULTILINE))
    assert set(re.findall(r"thaw_\w+", json.dumps(rules))) <= served
