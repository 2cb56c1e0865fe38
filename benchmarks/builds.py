"""A whole release as a wheel, a folder and a nightly, in minimize, check and a worker: python -m benchmarks.builds"""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.builds import make_index
from tests.servers import Api
from trimton.toolchains.builds import package_of
from trimton.toolchains.named import named_builds
from trimton.toolchains.provision import provide

RELEASE = "3.6.0"
SCRIPT = Path(__file__).parent / "cases/gated-linear-attention/reference.py"


def repacked(folder, version):
    """The release's files, under the version that a build of main would have."""
    path, old, new = folder / f"triton-{version}-py3-none-any.whl", f"triton-{RELEASE}", f"triton-{version}"
    with provide(RELEASE) as toolchain, zipfile.ZipFile(path, "w") as wheel:
        site = package_of(toolchain.build).parent
        for file in site.glob("triton/**/*"):
            if file.is_file() and "__pycache__" not in file.parts:
                wheel.write(file, file.relative_to(site))
        for name in ("METADATA", "WHEEL", "entry_points.txt", "RECORD"):
            text = (site / f"{old}.dist-info" / name).read_text()
            wheel.writestr(f"{new}.dist-info/{name}", text.replace(f"Version: {RELEASE}", f"Version: {version}"))
    return path


def trimton(*arguments):
    return subprocess.run([sys.executable, "-m", "trimton", *map(str, arguments)], capture_output=True, text=True)


def summary(result):
    return f"{result['environment']['triton']}: {result['status']}, {result['failure']['function']}"


def main(folder):
    wheel, nightly = repacked(folder, f"{RELEASE}+git1a2b3c4d"), repacked(folder, "3.7.0.dev20260101")
    index = make_index(folder / "simple", [nightly])
    os.environ |= {"TRIMTON_CACHE": str(folder / "cache"), "TRIMTON_NIGHTLY_INDEX": index}
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", folder / "site", wheel], check=True
    )
    for kind, build in {"wheel": str(wheel), "folder": str(folder / "site"), "index": "nightly"}.items():
        out = folder / kind
        trimton("minimize", SCRIPT, "--triton", build, "--gpu", "sm_90", "--no-bisect", "--no-mlir", "--out", out)
        print(f"{kind:7} minimize", summary(json.loads((out / "result.json").read_text())), flush=True)
        print(f"{kind:7} check   ", trimton("check", out, "--triton", build).stdout.partition(" (")[0], flush=True)
        version = build if build == "nightly" else named_builds([build]).newest[build]
        with Api(builds=build, nightly_index=index) as api:
            case = api.finished(api.upload(SCRIPT.read_text(), triton=version, mlir=False))
            print(f"{kind:7} worker  ", summary(json.loads(api.file(case["id"], "result.json"))), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        Path(temporary).chmod(0o755)
        main(Path(temporary))
