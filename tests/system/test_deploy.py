"""The deployment files, against their schemas and against the code."""

import json
import re
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import yaml

from sylbus import metrics
from sylbus.bus import keys
from sylbus.settings import SERVICES, Settings
from sylbus.v1.aggregator_pb2 import Backlog, Member, Status

ROOT = Path(__file__).parents[2]
CLUSTER = ROOT / "deploy" / "kubernetes"


def manifests():
    names = yaml.safe_load((CLUSTER / "kustomization.yaml").read_text())["resources"]
    assert {*names, "kustomization.yaml"} == {path.name for path in CLUSTER.iterdir()}
    return [item for name in names for item in yaml.safe_load_all((CLUSTER / name).read_text())]


def test_compose_fits_its_schema_and_runs_every_service():
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    subprocess.run([*check, ROOT / "docker-compose.yml"], check=True)
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    for name in SERVICES:
        assert services[name]["command"] == ["serve", name]
        assert all(port.startswith("127.0.0.1:") for port in services[name].get("ports", []))
        for variable in services[name]["environment"]:
            assert variable.removeprefix("SYLBUS_").lower() in Settings.model_fields
    assert "ports" not in services["decoder"]  # or it could not be scaled


def test_kubernetes_fits_its_schemas_and_probes_the_right_ports():
    items = {(item["kind"], item["metadata"]["name"]): item for item in manifests()}
    for item in items.values():
        if not item["apiVersion"].startswith("keda"):
            assert kubernetes_validate.validate(item, "1.33", strict=True)
    given = items["ConfigMap", "sylbus"]["data"]
    settings = Settings(**{k.removeprefix("SYLBUS_").lower(): v for k, v in given.items()})
    for name in SERVICES:
        kind = "StatefulSet" if name == "archive" else "Deployment"
        (container,) = items[kind, name]["spec"]["template"]["spec"]["containers"]
        probe = container["readinessProbe"]
        assert (probe.get("grpc") or probe["httpGet"])["port"] == getattr(settings, f"{name}_port")
    (trigger,) = items["ScaledObject", "decoder"]["spec"]["triggers"]
    assert trigger["metadata"]["stream"] == keys.UTTERANCES


def test_grafana_asks_only_for_metrics_that_exist():
    member = Member(service="decoder", counters={"processed": 1, "speech_seconds": 1})
    exposed = metrics.render(Status(members=[member], backlogs=[Backlog()])).decode()
    panels = json.loads((ROOT / "deploy" / "grafana" / "sylbus.json").read_text())["panels"]
    asked = {name for p in panels for name in re.findall(r"sylbus_\w+", p["targets"][0]["expr"])}
    assert len(asked) == len(panels)
    assert asked <= set(re.findall(r"^sylbus_\w+", exposed, re.MULTILINE))
