from pathlib import Path

import pytest

from tests.servers import Api, Postgres, Worker, fleet_settings

pytestmark = pytest.mark.gpu

CASE = Path(__file__).parents[2] / "benchmarks" / "cases" / "routed-scatter" / "repro.py"


def test_a_confined_worker_takes_an_upload_from_the_gpu_queue(gpu):
    with Postgres() as postgres, fleet_settings(postgres) as shared, Api(**shared) as api, Worker(**shared) as worker:
        assert "takes jobs" in worker.log
        case = api.finished(api.upload(CASE.read_text(), gpu=gpu.target.name))
        assert case["state"] == "done", (case, worker.log)
        result, script = case["result"], api.file(case["id"], "minimized.py")
        assert "is queued" in worker.log  # for the GPU, to confirm what the interpreter found
    assert (result["failure"]["kind"], result["environment"]["simulated"]) == ("illegal_access", False)
    assert result["confirmation"]["same"] == 2, result
    assert "def scatter" in script and "def route" not in script
