"""Wheels and folders of Triton that cost nothing to make: each hands over to a real release in the cache."""

import os
import zipfile

from trimton.toolchains.builds import package_of
from trimton.toolchains.provision import provide

HANDING_OVER = """\
__path__ = [{package!r}]
__file__ = __path__[0] + "/__init__.py"
exec(compile(open(__file__).read(), __file__, "exec"))
__version__ = '{version}'
"""
BACKENDS = "[triton.backends]\namd = triton.backends.amd\nnvidia = triton.backends.nvidia\n"


def files_of(release, version):
    """With no release, it only has a version."""
    if not release:
        return {"__init__.py": f"__version__ = '{version}'\n", "_C/libtriton.so": ""}
    with provide(release) as toolchain:
        package = str(package_of(toolchain.build))
    return {
        "__init__.py": HANDING_OVER.format(package=package, version=version),
        "_C/libtriton.so": "",
        **{f"backends/{name}/compiler.py": "" for name in ("amd", "nvidia")},
    }


def make_wheel(folder, version, release=None, day=1, name="triton", tag="py3-none-any", files=(), requires=()):
    stem = f"{name.replace('-', '_')}-{version}"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    contents = {
        **{f"triton/{path}": text for path, text in (files_of(release, version) | dict(files)).items()},
        f"{stem}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{stem}.dist-info/entry_points.txt": BACKENDS,
        f"{stem}.dist-info/RECORD": "",
    }
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{stem}-{tag}.whl", "w") as wheel:
        for member, text in contents.items():
            wheel.writestr(zipfile.ZipInfo(member, (2026, 1, day, 12, 0, 0)), text)
    return path


def make_folder(site, version, release=None):
    for name, text in files_of(release, version).items():
        (path := site / "triton" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (1_700_000_000, 1_700_000_000))  # the same build in every run
    return site


def make_index(folder, wheels):
    """As pip reads one from a disk. Returns its URL."""
    for wheel in wheels:
        (project := folder / wheel.name.partition("-")[0].replace("_", "-")).mkdir(parents=True, exist_ok=True)
        with (project / "index.html").open("a") as page:
            page.write(f'<a href="{wheel.as_uri()}">{wheel.name}</a>\n')
    return folder.as_uri()
