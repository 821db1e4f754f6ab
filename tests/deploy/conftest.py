"""A real API server on loopback, with the controllers that make Pods. No kubelet runs them."""

import contextlib
import json
import os
import secrets
import subprocess

import pytest

from tests.support.server import closed_port, wait_for


class Cluster:
    def __init__(self, folder):
        self.config = folder / "kubeconfig"
        # No setting of the user's may lead a tool to another cluster.
        self.variables = {"PATH": os.environ["PATH"], "HOME": folder, "KUBECONFIG": self.config}

    def attempt(self, *command):
        return subprocess.run(command, env=self.variables, capture_output=True, text=True)

    def run(self, *command):
        done = self.attempt(*command)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, namespace, *what):
        return json.loads(self.run("kubectl", "-n", namespace, "get", "-o", "json", *what))

    def add_restricted_namespace(self, name):
        self.run("kubectl", "create", "namespace", name)
        self.run("kubectl", "label", "ns", name, "pod-security.kubernetes.io/enforce=restricted")
        wait_for(lambda: self.get(name, "serviceaccounts")["items"])


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    cluster = Cluster(folder)
    with closed_port() as etcd, closed_port() as peers, closed_port() as api:
        token = secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    cluster.run("openssl", "genrsa", "-out", folder / "accounts.key")
    trust = {"server": f"https://{api}", "certificate-authority": f"{folder}/pki/apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": trust}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    cluster.config.write_text(json.dumps(config))

    with contextlib.ExitStack() as stack:

        def start(command):
            words = command.split()
            log = stack.enter_context((folder / f"{words[0]}.log").open("w"))
            process = subprocess.Popen(words, cwd=folder, env=cluster.variables, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)

        start(f"""etcd --unsafe-no-fsync --listen-client-urls=http://{etcd}
            --advertise-client-urls=http://{etcd} --listen-peer-urls=http://{peers}
            --initial-advertise-peer-urls=http://{peers} --initial-cluster=default=http://{peers}""")
        start(f"""kube-apiserver --etcd-servers=http://{etcd} --bind-address=127.0.0.1
            --advertise-address=127.0.0.1 --secure-port={api.partition(":")[2]} --cert-dir=pki
            --endpoint-reconciler-type=none --token-auth-file=tokens.csv --authorization-mode=RBAC
            --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key
            --service-account-issuer=https://{api} --service-cluster-ip-range=127.0.1.0/24""")
        wait_for(lambda: cluster.attempt("kubectl", "get", "--raw=/readyz").returncode == 0)
        start("""kube-controller-manager --kubeconfig=kubeconfig --secure-port=0
            --leader-elect=false --controllers=deployment,replicaset,job,serviceaccount""")
        yield cluster
