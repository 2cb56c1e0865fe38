from pathlib import Path

import pytest

from tests.servers import Api, Redis, Worker

pytestmark = pytest.mark.gpu

CASE = Path(__file__).parents[2] / "benchmarks" / "cases" / "packed-qk-norm-rope" / "repro.py"


def test_a_confined_worker_takes_an_upload_from_the_gpu_queue(tmp_path, gpu):
    with Redis() as broker:
        shared = {"database_url": f"sqlite:///{tmp_path}/trimton.db", "broker_url": broker.url}
        with Api(**shared) as api, Worker(**shared) as worker:
            assert "takes jobs" in worker.log
            case = api.finished(api.upload(CASE.read_text(), gpu=gpu.target.name))
            assert case["state"] == "done", (case, worker.log)
            result, script = case["result"], api.file(case["id"], "minimized.py")
            assert "is queued" in worker.log  # for the GPU, after the simulated run
    assert (result["failure"]["kind"], result["environment"]["simulated"]) == ("misaligned", False)
    assert result["confirmation"]["same"] == 2, result
    assert "multiple_of" in script
