"""`keel3d check` on checkouts that are written for a fork of a module that keel3d serves."""

import inspect

import pytest
from keel3d.compat._dropins.rasterizer import diff_gaussian_rasterization, diff_surfel_rasterization
from lab import LINUX_ONLY, problems

pytestmark = LINUX_ONLY

NAME = "diff_gaussian_rasterization"
IMPORT = f"from {NAME} import GaussianRasterizationSettings as Settings, GaussianRasterizer as Renderer\n"


def refused(report):
    forks = [found for found in report["findings"] if found["cause"] == "extension-api-mismatch"]
    return [line for found in forks for line in found["evidence"]]


def test_a_program_for_a_fork_is_not_served(lab):
    render = IMPORT + "def render(s):\n    draw = Renderer(raster_settings=s)\n    return draw(shs=1, motion=2)"
    modules = '[submodule "r"]\n\tpath = submodules/diff-gaussian-rasterization\n'
    report = lab.check({"train.py": "import render", "render.py": render, ".gitmodules": modules})
    assert refused(report) == ["render.py:4 passes motion"]
    assert [extension["state"] for extension in report["extensions"]] == ["to-build"]
    assert "error extension-not-built" in problems(report["findings"]) and "--skip rasterizer" in report["command"]


def test_calls_that_may_not_run_leave_it_served(lab):
    files = {"train.py": IMPORT + "if wide:\n    Settings(fisheye=1)", "view.py": IMPORT + "Renderer(s)(normals=1)"}
    report = lab.check(files)
    assert refused(report) == ["train.py:3 passes fisheye", "view.py:2 passes normals"]
    assert report["extensions"][0]["state"] == "served" and "--skip" not in report["command"]
    assert problems(report["findings"]) == ["warning extension-api-mismatch"]


def test_keywords_are_followed_through_names_and_no_further(lab):
    program = f"""import {NAME} as r
class Model:
    def draw(self):
        self.renderer.forward(a=1)
    def __init__(self):
        self.renderer = None
        self.renderer = r.GaussianRasterizer(s)
def spread():
    more = load()
    given = {{"bg": 1, "b": 2}}
    r.GaussianRasterizationSettings(**given, **dict(c=3), **more)
def shadowed(r):
    r.GaussianRasterizationSettings(d=1)
def either():
    draw = r.GaussianRasterizer(s)
    draw = other()
    draw(e=1)
x = y
y = x
x(f=1)"""
    assert refused(lab.check({"train.py": program})) == ["train.py:4 passes a", "train.py:11 passes b, c"]


def keywords_of(module):
    def of(function):
        parameters = list(inspect.signature(function).parameters.values())[1:]
        return {parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD}

    renderer = module.GaussianRasterizer
    found = {
        "GaussianRasterizationSettings": set(module.GaussianRasterizationSettings._fields),
        "GaussianRasterizer": of(renderer.__init__),
        "GaussianRasterizer(s)": of(renderer.forward),
    }
    if hasattr(renderer, "visible_filter"):
        found["GaussianRasterizer(s).visible_filter"] = of(renderer.visible_filter)
    return found


@pytest.mark.parametrize("module", [diff_gaussian_rasterization, diff_surfel_rasterization])
def test_it_knows_the_keywords_that_the_drop_in_has(lab, module):
    lines = [f"import {module.__name__.rpartition('.')[2]} as r"]
    for callee, keywords in keywords_of(module).items():
        lines.append(f"r.{callee}({', '.join(f'{keyword}=1' for keyword in [*keywords, 'other'])})")
    expected = [f"train.py:{line} passes other" for line in range(2, len(lines) + 1)]
    assert refused(lab.check({"train.py": "\n".join(lines)})) == expected
