"""The files under k8s/, as they are written."""

import yaml

from support.paths import ROOT

K8S = ROOT / "k8s"
ROLES = ("producer", "worker", "merger")


def load(path):
    return yaml.safe_load((K8S / path).read_text())


def find(path, kind):
    """The one object of this kind in a file."""
    (found,) = [item for item in yaml.safe_load_all((K8S / path).read_text()) if item["kind"] == kind]
    return found


def pod(role):
    return find(f"base/{role}.yaml", "Deployment")["spec"]["template"]["spec"]


def scaler():
    """The ScaledObject's spec, and its triggers' settings by name."""
    spec = load("base/scaling.yaml")["spec"]
    return spec, {trigger["name"]: trigger["metadata"] for trigger in spec["triggers"]}


def generated_variables(overlay):
    """What the base and an overlay generate for the pods' environment."""
    variables = {}
    for kustomization in (load("base/kustomization.yaml"), load(f"overlays/{overlay}/kustomization.yaml")):
        for generator in kustomization["configMapGenerator"] + kustomization.get("secretGenerator", []):
            variables |= dict(literal.split("=", 1) for literal in generator.get("literals", []))
    return variables
