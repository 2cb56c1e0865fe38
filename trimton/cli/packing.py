"""Turns a path into the one file that a server takes, with no more in it than the user meant to send."""

import io
import os
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from trimton.cli.needs import with_modules
from trimton.cli.project import Project
from trimton.cli.unsent import unsent
from trimton.intake import read_case, read_upload
from trimton.intake.allowance import check_python
from trimton.intake.archives import is_archive, read_archive, read_folder
from trimton.intake.byproducts import GRAPH
from trimton.intake.dumps import dumped_files
from trimton.intake.entry import find_entry
from trimton.intake.environment import read_environment
from trimton.intake.graphs import is_generated
from trimton.intake.imports import read_module
from trimton.intake.limits import check_totals, read_file
from trimton.intake.notebooks import is_notebook, read_script
from trimton.intake.python import is_python
from trimton.intake.reading import bundle_case
from trimton.intake.scripts import ENVIRONMENT_FILES
from trimton.intake.text import decode, marked_encoding, tidy
from trimton.masking import Masker
from trimton.model.case import Case, Hints
from trimton.model.errors import BadInput
from trimton.probe.left_behind import LIST_NAME

ENVIRONMENT = "the environment text"
_PACKAGES = re.compile(r"^(?:[ -]{0,8}[\w.-]{1,100}+[=~>]=\d|dependencies:|Package +Version)", re.MULTILINE)


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    environment: str
    sent: Mapping[str, int]  # each file's size
    masked: Mapping[str, Sequence[str]]  # in words, by file
    left_behind: Sequence[str]  # files that the code names, as `--include` takes them


def pack(
    path: Path,
    hints: Hints,
    include: Sequence[str] = (),
    token: str = "",
    describe: Callable[[Case, Hints], str] | None = None,
) -> Upload:
    """`describe` gives the environment text, in place of that of `hints`."""
    container, _, chosen = (str(path), "", "") if os.path.lexists(path) else str(path).partition("::")
    case, project, entry, name = _open(Path(container), path, chosen, hints)
    files = _chosen_files(project, entry, include, is_bundle=name != entry)
    texts = {file: text for file, content in files.items() if (text := _text(content, file == entry)) is not None}
    texts[ENVIRONMENT] = describe(case, hints) if describe else hints.environment
    masker = Masker.learning_from(texts.values()).knowing([(token, "token for this server")])
    safe = {file: masker.in_place(text, is_python=file.endswith(".py")) for file, text in texts.items()}
    masked = {file: _changes(masker, file, text, safe[file]) for file, text in texts.items() if safe[file] != text}
    files |= {file: _encoded(safe[file], files[file]) for file in masked if file in files}
    sent = {file: len(content) for file, content in files.items()}
    left, folders = unsent(project, files)
    if left or folders:
        files[LIST_NAME] = masker.in_place("".join(f"{pattern}\n" for pattern in (*left, *folders))).encode()
    if len(files) == 1 and name == entry:
        return Upload(name, files[entry], safe[ENVIRONMENT], sent, masked, left)
    return Upload(f"{Path(name).stem}.zip{entry and '::'}{entry}", _zip(files), safe[ENVIRONMENT], sent, masked, left)


def _open(source: Path, path: Path, chosen: str, hints: Hints) -> tuple[Case, Project, str, str]:
    """The case, its project, the file to run unless it is a dump, and the upload's name. Bad input is refused here."""
    if os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        name, project = f"{source.resolve().name}.zip", Project(str(source), read_folder(source), source.resolve())
    else:
        content = read_file(source)  # once, since it may be a pipe
        if not is_archive(content):
            return _open_file(source, content, path, hints)
        files, skipped = read_archive(source.name, content)
        name, project = source.name, Project(source.name, files, skipped=skipped)
        check_python(name, files)
    case = bundle_case(project.name, project.files, chosen, hints)
    if not chosen and dumped_files(project.files):
        return case, project, "", name
    modules = {file: read_module(file, content) for file, content in project.files.items()}
    files = {file: module.content for file, module in modules.items()}
    return case, replace(project, files=files), find_entry(name, modules, chosen), name


def _open_file(source: Path, content: bytes, path: Path, hints: Hints) -> tuple[Case, Project, str, str]:
    case = read_case(path, hints) if source.is_file() else read_upload(path.name, content, hints)
    is_code = source.suffix.lower() == ".py" or is_notebook(source.name)
    if not is_code and not is_python(tidy(decode(source.name, content))):
        return case, Project(source.name, {source.name: content}), source.name, source.name
    entry, files = case.entry, dict(case.files)
    if is_code:  # With its magics, which name versions and write files.
        entry = f"{entry.removesuffix('_ipynb.py')}.ipynb" if is_notebook(source.name) else entry
        for made in (case.entry, *read_script(entry, content).cells.files):
            files.pop(made, None)
        files[entry] = read_module(entry, content).content
    return (
        case,
        Project(f"the folder of {source.name}", files, source.resolve().parent if source.is_file() else None),
        entry,
        entry,
    )


def _chosen_files(project: Project, entry: str, include: Iterable[str], is_bundle: bool) -> dict[str, bytes]:
    if include and not entry.lower().endswith(".py") and not is_notebook(entry):
        raise BadInput(
            f"--include goes with a Python script, and {entry or project.name} is none. Save the script as a file."
        )
    asked = [file for given in include for file in project.included(given)]
    if project.folder and (link := next((f for f in asked if not _is_plain(project.folder, f)), None)):
        raise BadInput(f"{link} is a special file, or a link that leaves {project.name}: put a copy in its place.")
    check_totals("What --include names", len(asked), 0)
    notes = [file for file in project.files if is_bundle and _describes_environment(file, project)]
    files: dict[str, bytes] = {}
    entries = [entry] if entry else dumped_files(project.files)
    if is_generated(entry, project.files):
        entries.append(posixpath.join(posixpath.dirname(entry), GRAPH))  # it names torch's version
    for file in sorted(with_modules([*entries, *asked, *notes], project.files, project.read)):
        files[file] = project.read(file)
        check_totals("The upload", len(files), sum(map(len, files.values())))
    return files


def _describes_environment(file: str, project: Project) -> bool:
    """The name is not enough: an env.txt may as well be the user's variables, and an environment.yml their settings."""
    if not ENVIRONMENT_FILES.fullmatch(file):
        return False
    text = _text(project.read(file), is_entry=False) or ""
    return file.startswith("requirements") or bool(_PACKAGES.search(text)) or _changes_environment(text)


def _changes_environment(text: str) -> bool:
    try:
        return read_environment(Hints(), text) != read_environment(Hints(), "")
    except BadInput:  # it names a release or a GPU that the server must judge
        return True


def _is_plain(folder: Path, file: str) -> bool:
    return (folder / file).is_file() and (folder / file).resolve().is_relative_to(folder)


def _text(content: bytes, is_entry: bool) -> str | None:
    if not is_entry and b"\0" in content and marked_encoding(content).startswith("utf-8"):
        return None
    try:
        return content.decode(marked_encoding(content), "surrogateescape")
    except UnicodeDecodeError:
        return content.decode(marked_encoding(content), "replace") if is_entry else None


def _encoded(text: str, original: bytes) -> bytes:
    return text.encode(marked_encoding(original), "surrogateescape")


def _changes(masker: Masker, file: str, text: str, safe: str) -> list[str]:
    is_python = file.endswith(".py")
    changes, line, counted = [], 1, 0
    for secret in masker.find(text, is_python=is_python):
        line, counted = line + text.count("\n", counted, secret.start), secret.start
        changes.append(f"{secret.kind} (line {line})")
    return [*dict.fromkeys(changes), *(["user name"] if safe != masker.secrets(text, is_python=is_python) else [])]


def _zip(files: Mapping[str, bytes]) -> bytes:
    # A server takes off a folder that is around everything, which would move the script from its data and its package.
    files = {LIST_NAME: b"", **files} if all("/" in name for name in files) else files
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in sorted(files.items()):
            # With no date, so that the server knows the same files when they come again.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
