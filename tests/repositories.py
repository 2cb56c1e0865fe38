"""Git repositories that tests make, and a stand-in for the part of GitHub's API that reads one."""

import json
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

AUTHOR = "An Author <author@example.com>"


class Repository:
    def __init__(self, folder):
        self.folder, self._script, self._marks = folder, "", 0
        folder.mkdir()
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments, text=None):
        command = ["git", "-C", self.folder, *arguments]
        return subprocess.run(command, input=text, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, subject, files=(), branch="main", parent=None, merged=None, tag=None):
        """`files` are paths, or a mapping to their texts. Returns a mark, which `save` turns into a hash."""
        self._marks += 1
        mark, texts = self._marks, files if isinstance(files, dict) else dict.fromkeys(files, f"{self._marks}\n")
        lines = [
            f"commit refs/heads/{branch}",
            f"mark :{mark}",
            f"committer {AUTHOR} {1_700_000_000 + 60 * mark} +0000",
        ]
        lines += ["data <<END", subject, "END"]
        lines += [f"{word} :{other}" for word, other in (("from", parent), ("merge", merged)) if other]
        for path, text in texts.items():
            lines += [f"M 644 inline {path}", f"data {len(text.encode())}", text]
        lines += [f"reset refs/tags/{tag}", f"from :{mark}"] if tag else []
        self._script += "\n".join(lines) + "\n\n"
        return mark

    def save(self):
        """The hash of each mark."""
        self.git("fast-import", "--quiet", "--export-marks=.git/marks", text=self._script)
        self.git("reset", "-q", "--hard")
        rows = (line.split() for line in (self.folder / ".git/marks").read_text().splitlines())
        return {int(mark[1:]): commit for mark, commit in rows}


class _Api(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        url = urlsplit(self.path)
        try:
            answer = self._answer(url.path.removeprefix("/repos/triton-lang/triton/"), dict(parse_qsl(url.query)))
            status = self.server.status
        except subprocess.CalledProcessError:
            status, answer = 404, {"message": "Not Found"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def _answer(self, path, query):
        git = self.server.repository.git
        if path.startswith("compare/"):
            base, head = path.removeprefix("compare/").split("...")
            common = self._log("-1", git("merge-base", base, head))[0]
            return {"merge_base_commit": common, "commits": self._log("--reverse", f"{base}..{head}")}
        if path.startswith("git/trees/"):
            names = git("ls-tree", "-r", "--name-only", path.removeprefix("git/trees/")).splitlines()
            return {"tree": [{"path": name, "type": "blob"} for name in names]}
        size = min(int(query.get("per_page", 30)), 100)
        page = (f"--skip={size * (int(query.get('page', 1)) - 1)}", f"-{size}", f"--since={query['since']}")
        return self._log(*page, query["sha"], "--", *([query["path"]] if "path" in query else []))

    def _log(self, *arguments):
        lines = self.server.repository.git("log", "--format=%H%x09%P%x09%cI%x09%an%x09%s", *arguments).splitlines()
        return [
            {
                "sha": commit,
                "parents": [{"sha": each} for each in parents.split()],
                "commit": {"message": f"{subject}\n\nThanks, @helper", "committer": {"name": name, "date": date}},
            }
            for commit, parents, date, name, subject in (line.split("\t") for line in lines)
        ]

    def log_message(self, *arguments):
        pass


@contextmanager
def commits_api(repository):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Api) as server:
        server.repository, server.requests, server.status = repository, [], 200
        server.url = f"http://127.0.0.1:{server.server_port}/repos/triton-lang/triton"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
