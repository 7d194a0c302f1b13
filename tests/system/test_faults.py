from benchmarks import faults


def test_killed_services_a_redis_restart_and_a_frozen_worker_change_no_result(tmp_path):
    result = faults.run(tmp_path, kills=9, lines=4, seed=1)
    assert sum(result["faults"].values()) == 11
    assert result["calls"] >= 4
    assert result["broken"] == {"posteriors": 0, "updates": 0, "archive": 0}
    assert result["left_in_redis"] == 0
