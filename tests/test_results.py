import re

import pytest
from uavradio_cli import results

from agents.suite.results import BLIND_ROW, REFERENCES, merged
from agents.suite.scores import standings
from tests.helpers import ROOT
from uavradio_env.presets import TASK_OF_ID


@pytest.mark.parametrize("name", results.tables())
def test_no_table_is_older_than_what_it_uses(name):
    table, done = results.tables()[name], results.stored(name)
    for command in table["commands"].values():
        used = done.get(command, {}).get("uses")
        assert used == results.present_state(table["uses"]), f"Run make results TABLES={name}"


def test_the_page_has_the_stored_figures():
    assert results.PAGE.read_text("utf-8") == results.page_text()


def test_the_readme_has_the_figures_of_the_standings():
    board = standings(merged(sorted((ROOT / "docs" / "entries").glob("*.json"))))
    readme = (ROOT / "README.md").read_text("utf-8")
    rows = re.findall(r"^\| `(UAV\S+)` \|.*\| ([\d.]+).* \| (\d+%) \| (\d+%) \|", readme, re.M)
    assert len(rows) == len(board[BLIND_ROW]["tasks"])
    for env_id, error, *scores in rows:
        policy, blind, oracle = (
            board[row]["tasks"][TASK_OF_ID[env_id]] for row in ("ppo", *REFERENCES)
        )
        assert error == f"{blind['error']['value']:#.3g}"
        assert scores == [f"{one['score']['value']:.0%}" for one in (policy, oracle)]


def test_a_command_runs_again_only_once_its_figures_are_stale(tmp_path, monkeypatch):
    command = "uavradio compare --estimators kriging cubic --flights 2 --samples 5"
    table = 'uses = ["suite"]\nheadings = ["Sampler", "cubic"]\ncell = "(.+) "\nshown = "\\\\1"'
    (tmp_path / "tables.toml").write_text(f'[own]\n{table}\ncommands.all = "{command}"')
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- table own -->\nOld\n<!-- end -->\nAfter")
    monkeypatch.setattr(results, "FOLDER", tmp_path)
    monkeypatch.setattr(results, "PAGE", page)

    results.main([])
    figure = dict(row[:2] for row in results.stored("own")[command]["rows"])["random: cubic"]
    assert re.fullmatch(r"0\.\d{4} \[.*\]", figure)
    text = page.read_text("utf-8")
    assert re.fullmatch(r"Before\n.*After", text, re.S)
    assert f"| random | {figure} |" in text
    assert command in text
    assert "Old" not in text

    ran = []
    monkeypatch.setattr(results, "_run", lambda line: ran.append(line) or [])
    results.main([])
    assert not ran
    monkeypatch.setitem(results.VERSIONS, "suite", 99)
    results.main([])
    assert ran == [command]
