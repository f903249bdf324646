"""A small real environment to break: a venv, libraries that gcc builds, and the real loader to ask."""

import base64
import ctypes.util
import hashlib
import json
import os
import struct
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import keel3d
import pytest
from helpers import build_driver

LINUX_ONLY = pytest.mark.skipif(sys.platform != "linux", reason="the doctor reads Linux binaries")
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
ERROR_OLD_ABI = "_ZN3c105ErrorC2ENS_14SourceLocationESs"
ERROR_CXX11 = "_ZN3c105ErrorC2ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
GPU_TRACE = "_ZN3c104impl8GPUTrace13gpuTraceStateE"
SINGLETON = "_ZN3c1019UndefinedTensorImpl10_singletonE"
LAUNCHER = "_Z20pool_kernel_launcheriPf"

# Whatever this machine has set must not reach the cases.
INHERITED = {
    name: value for name, value in os.environ.items() if not name.startswith(("CUDA_", "TORCH_", "LD_", "_KEEL"))
}
INHERITED.pop("PYTHONPATH", None)
KEEL3D = f"""import sys
sys.path.insert(0, {str(Path(keel3d.__file__).parents[1])!r})
from keel3d._cli import main
sys.exit(main())"""


def environment(**variables):
    return {**INHERITED, **{name: str(value) for name, value in variables.items()}}


def command(*arguments, cwd=None, input=None, **variables):
    """Runs keel3d's command line."""
    words = [sys.executable, "-I", "-c", KEEL3D, *map(str, arguments)]
    return subprocess.run(words, cwd=cwd, env=environment(**variables), input=input, capture_output=True, timeout=120)


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *map(str, arguments), "--quiet"], check=True)


def answer(*arguments, **options):
    done = command(*arguments, "--json", **options)
    assert done.returncode in (0, 1) and not done.stderr, done.stderr.decode()
    report = json.loads(done.stdout)
    assert report["schema"] == 1
    if arguments[0] != "env":
        assert done.returncode == any(finding["severity"] == "error" for finding in report["findings"])
        for finding in report["findings"]:
            assert set(finding) == {"cause", "severity", "summary", "evidence", "fix"} and finding["evidence"]
    return report


def problems(findings):
    """Errors and warnings, as "severity cause". A GPU that this machine hides from the cases is not one of them."""
    told = [finding for finding in findings if "CUDA cannot reach it" not in finding["summary"]]
    return [f"{finding['severity']} {finding['cause']}" for finding in told if finding["severity"] != "note"]


def first_cause(findings):
    return findings[0]["cause"] if findings else "none"


def text_of(finding):
    return "\n".join([finding["summary"], *finding["evidence"], *finding["fix"]])


def fatbin(*images):
    """One source file's container. An image is a cubin such as "sm_90a", or PTX such as "ptx8.4 sm_80"."""
    entries = b""
    for image in images:
        ptx, _, target = image.rpartition(" ")
        major, minor = map(int, ptx[3:].split(".")) if ptx else (1, 7)
        flags = 0x11 | {"a": 1 << 20, "f": 1 << 21}.get(target[-1], 0)
        arch = int(target[3:].rstrip("af"))
        entries += struct.pack(
            "<HHIQIIHHIIIQQQ", 1 if ptx else 2, 0x101, 64, 8, 0, 0, minor, major, arch, 0, 0, flags, 0, 0
        )
        entries += b"payload\0"
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def library(path, defines=(), uses=(), links=(), version=None, gpu_code=b"", strings=(), flags=(), code=""):
    """Builds a shared object that defines and uses symbols by their raw names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [code, *(f'void d{i}(void) __asm__("{name}"); void d{i}(void) {{}}' for i, name in enumerate(defines))]
    lines += [
        f'void u{i}(void) __asm__("{name}"); static __attribute__((used)) void c{i}(void) {{ u{i}(); }}'
        for i, name in enumerate(uses)
    ]
    lines += [f'static __attribute__((used)) const char* s{i} = "{text}";' for i, text in enumerate(strings)]
    if gpu_code:
        attributes = '__attribute__((used, aligned(8), section(".nv_fatbin")))'
        lines.append(f"static const unsigned char gpu[] {attributes} = {{{','.join(map(str, gpu_code))}}};")
    script = path.with_name("versions.map")
    if version:
        script.write_text(f"{version} {{ global: *; }};")
        flags = [*flags, f"-Wl,--version-script={script}"]
    headers = f"-I{sysconfig.get_path('include')}"
    words = [
        "cc",
        "-shared",
        "-fPIC",
        headers,
        "-xc",
        "-",
        "-xnone",
        "-o",
        path,
        f"-Wl,-soname,{path.name},--no-as-needed",
        *links,
        *flags,
    ]
    subprocess.run(list(map(str, words)), input="\n".join(lines), text=True, check=True)
    script.unlink(missing_ok=True)
    return path


def module(stem, suffix=SUFFIX, before="", **options):
    """Builds an extension module that Python really imports. `before` is C that runs first."""
    name = stem.name
    code = f"""#include <Python.h>
    static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}"}};
    PyObject* PyInit_{name}(void) {{ {before}; return PyModule_Create(&definition); }}"""
    return library(stem.with_name(name + suffix), code=code, **options)


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Lab:
    def __init__(self, folder):
        self.root = folder
        venv.create(folder / "env", symlinks=True)
        self.python = folder / "env/bin/python"
        (self.site,) = (folder / "env/lib").glob("python*/site-packages")
        self.cwd = folder / "work"
        self.cwd.mkdir()
        self.variables = dict(HOME=folder / "home", PATH="/usr/bin:/bin")
        # Without a stand-in, the real GPU must not be judged against made-up binaries.
        if ctypes.util.find_library("cuda"):
            self.variables["CUDA_VISIBLE_DEVICES"] = ""

    def record(self, name, version, files=(), requires=(), tag="py3-none-linux_x86_64"):
        """Notes files as pip would have."""
        info = self.site / f"{name.replace('-', '_')}-{version}.dist-info"
        fields = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requires)]
        write(info / "METADATA", "\n".join(fields) + "\n")
        write(info / "WHEEL", f"Tag: {tag}\n")
        digests = [base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest()).decode() for file in files]
        rows = [
            f"{f.relative_to(self.site)},sha256={d.rstrip('=')},{f.stat().st_size}\n" for f, d in zip(files, digests)
        ]
        write(info / "RECORD", "".join(rows))

    def torch(self, version="1.12.1", cuda="11.3", exports=(ERROR_OLD_ABI, SINGLETON), requires=(), **cuda_options):
        """A stand-in with torch's layout and way of loading. Returns what an extension links."""
        folder, origin = (
            self.site / "torch",
            "-Wl,--disable-new-dtags,-rpath,$ORIGIN:$ORIGIN/lib:$ORIGIN/../../nvidia/lib",
        )
        own = [library(folder / "lib/libc10.so", defines=exports)]
        runtime = []
        if cuda:
            soname = "libcudart.so." + {"10": cuda, "11": "11.0"}.get(cuda[:2], cuda[:2])
            runtime = [library(folder / "lib" / soname, defines=["cudaMalloc"], version=soname)]
            options = {"gpu_code": fatbin("sm_60", "sm_70", "sm_80"), **cuda_options}
            own += [
                library(folder / "lib/libc10_cuda.so"),
                library(folder / "lib/libtorch_cuda.so", flags=[origin], **options),
            ]
        library(folder / "lib/libtorch_global_deps.so", links=runtime, flags=[origin])
        binding = module(folder / "_C", links=own, flags=[origin])
        write(folder / "version.py", f"__version__ = {version!r}\ncuda = {cuda!r}\n")
        loading = "ctypes.CDLL(__path__[0] + '/lib/libtorch_global_deps.so', ctypes.RTLD_GLOBAL)"
        write(folder / "__init__.py", f"import ctypes\n{loading}\nfrom . import _C\n")
        self.record("torch", version, [binding, *own], requires)
        return own + runtime

    def extension(self, name="ext", root=None, imports="import torch\n", **options):
        """A package whose import loads its compiled `_C`."""
        folder = (root or self.site) / name
        write(folder / "__init__.py", f"{imports}from . import _C\n")
        return module(folder / "_C", **options)

    def driver(self, name="libcuda.so.1", **changes):
        folder = self.root / "driver"
        folder.mkdir(exist_ok=True)
        build_driver(folder, name, **changes)
        if name != "libcuda.so.1":
            (folder / "libcuda.so.1").symlink_to(name)
        self.variables["LD_LIBRARY_PATH"] = folder
        self.variables.pop("CUDA_VISIBLE_DEVICES", None)

    def nvcc(self, release):
        nvcc = write(
            self.root / f"cuda-{release}/bin/nvcc",
            f"#!/bin/sh\necho Cuda compilation tools, release {release}, V{release}.1\n",
        )
        nvcc.chmod(0o755)
        self.variables["CUDA_HOME"] = nvcc.parents[1]

    def run(self, program, before=()):
        """What the real loader makes of it: the error's last line, or nothing. `before` are lines for the shell."""
        script = "\n".join(["set -e", *before, '"$0" -B -c "$1"'])
        words = ["sh", "-c", script, self.python, program]
        done = subprocess.run(words, cwd=self.cwd, env=environment(**self.variables), capture_output=True, text=True)
        return (done.stderr.strip().splitlines() or [f"status {done.returncode}"])[-1] if done.returncode else ""

    def lay_out(self, files):
        for path, text in files.items():
            write(self.cwd / path, text)

    def check(self, files=None, *arguments):
        self.lay_out(files or {})
        return answer("check", "--python", self.python, *arguments, cwd=self.cwd, **self.variables)

    def doctor(self, *arguments):
        findings = answer("doctor", "--python", self.python, *arguments, cwd=self.cwd, **self.variables)["findings"]
        # This machine's own toolkit is no part of the case.
        return [
            finding for finding in findings if "The compiler is /usr/local/cuda/bin/nvcc" not in finding["evidence"]
        ]

    def first(self, expected, *arguments):
        """The first finding, which must be `expected`."""
        findings = self.doctor(*arguments)
        assert problems(findings)[:1] == [expected], findings
        return next(finding for finding in findings if f"{finding['severity']} {finding['cause']}" == expected)

    def assert_healthy(self, program, *arguments):
        assert self.run(program) == ""
        assert problems(self.doctor(*arguments)) == []
