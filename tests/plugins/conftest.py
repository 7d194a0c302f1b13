import importlib
import sys
import tomllib
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
MISBEHAVING = {
    "fickle": "fickle:Fickle",
    "needy": "fickle:Needy",
    "impostor": "builtins:object",
    "unimportable": "no_such_module:Thing",
    "vosk": "fickle:Fickle",
}


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    """The example plugins and some that misbehave, as an installer would register them."""
    site = tmp_path_factory.mktemp("site")
    packages = {"misbehaving": MISBEHAVING}
    folders = [site, HERE / "engines"]
    for file in EXAMPLES.glob("*-plugin/pyproject.toml"):
        project = tomllib.loads(file.read_text())["project"]
        packages[project["name"]] = project["entry-points"]["sylbus.recognizers"]
        folders.append(file.parent)
    for name, points in packages.items():
        info = site / f"{name.replace('-', '_')}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\nSummary: About {name}\n")
        lines = [f"{point} = {target}" for point, target in points.items()]
        (info / "entry_points.txt").write_text("\n".join(["[sylbus.recognizers]", *lines]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [*map(str, folders), *sys.path])
        importlib.invalidate_caches()
        yield
