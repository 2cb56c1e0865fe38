"""Generated requests, valid and not: none gets a 5xx, and every answer is as the OpenAPI document says."""

import subprocess

from tests.servers import TOKEN, Api, fleet_settings, program
from tests.stored import add_finished
from trimton_store.settings import Settings
from trimton_store.submissions import Store

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"


def test_generated_requests(postgres, tmp_path):
    with fleet_settings(postgres) as shared, Api(**shared) as api:
        store = Store.open(Settings(**shared))
        finished = add_finished(store)
        store.database.engine.dispose()
        # Random ids would find nothing, so reading is also tried on a real case.
        (tmp_path / "schemathesis.toml").write_text(
            f'[[operations]]\ninclude-name = "GET /repro/{{id}}/files/{{name}}"\nparameters = {{ id = "{finished}" }}\n'
        )
        options = ["--checks", CHECKS, "--max-examples", "6", "--seed", "1", "--phases", "coverage,fuzzing"]
        access = ["--header", f"Authorization: Bearer {TOKEN}", "--suppress-health-check", "all"]
        command = [program("schemathesis"), "run", f"{api.url}/openapi.json", *options, *access]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
        assert api.log.count('"path": "/repro"') > 80
        assert '"level": "ERROR"' not in api.log
