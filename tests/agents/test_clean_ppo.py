import pytest
from safetensors.torch import load_file
from uavradio_cli.clean_ppo import Args, train

from agents.registry import SHIPPED_FOLDER


def test_it_trains_on_locate_and_its_weights_can_be_evaluated(uavradio, located, tmp_path):
    def trained(name, steps):
        sizes = {"num_envs": 2, "num_steps": 8, "num_minibatches": 2, "total_timesteps": steps}
        train(Args(maps=str(located), out=tmp_path / name, **sizes))
        return load_file(tmp_path / name)

    short, long = trained("short", 16), trained("long", 64)
    assert all(long[key].isfinite().all() and (long[key] != short[key]).any() for key in short)
    with pytest.raises(FileExistsError):
        trained("long", 16)
    line = f"evaluate --task locate --maps {located} --episodes 1 --agents"
    assert "weights=long" in uavradio(line, "uavradio_cli.clean_ppo:Agent,weights=long")
    (tmp_path / "empty").touch()
    other = SHIPPED_FOLDER / "ppo" / "weights.safetensors"
    for path, cause in ("empty", "not a safetensors file"), (other, "no network of clean_ppo's"):
        assert cause in uavradio(line, f"uavradio_cli.clean_ppo:Agent,weights={path}", status=1)
