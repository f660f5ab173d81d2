"""Writing a study's report: one HTML page that holds its own pictures, and the same as JSON."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from rme_models.reproduction import claims
from rme_models.reproduction.findings import Findings
from rme_models.reproduction.plan import AERIAL, ALSO, URBAN, all_cells
from rme_models.reproduction.runner import ExperimentRunner, trainings_for
from rme_models.reproduction.sections import sections
from rme_models.reproduction.study import Study
from rme_models.run_folders import folder as run_folder
from rme_models.run_folders.versions import versions
from uavradio_env.files.storage import read_record, write_json, write_text
from uavradio_env.rendering.charts import save_figure

FORMAT, FORMAT_VERSION = "uavradio-study", 2
PAGE, DATA = "report.html", "report.json"
OWN_FILES = {PAGE, DATA, run_folder.FILE, "figures", "flights", "networks", "scores"}
NO_EFFECT_ON_RESULTS = ("out", "device", "workers", "ray", "overwrite")


def claim_folder(study: Study) -> None:
    """Refuses a folder that holds other files, or a report with other settings."""
    folder = study.folder
    if (folder / DATA).exists():
        earlier = read_record(folder / DATA, FORMAT, FORMAT_VERSION, settings=dict)["settings"]
        changed = [key for key, value in _settings(study).items() if earlier.get(key) != value]
        if changed and not study.overwrite:
            raise FileExistsError(
                f"{folder} holds a report with other settings ({', '.join(changed)}). Choose "
                "another --out, or pass --overwrite, which reuses every result that still applies."
            )
    elif any(path.name not in OWN_FILES - {PAGE} for path in folder.glob("[!.]*")):
        raise FileExistsError(f"{folder} holds other files. Choose a new or empty folder as --out.")
    write_json(folder / run_folder.FILE, run_folder.new_record("reproduce", study))


def write_report(runner: ExperimentRunner) -> Path:
    """Writes the page, its figures and its JSON from the stored results, and returns the page."""
    study, sets = runner.study, runner.test_sets
    found = {key: Findings(runner, key) for key in (URBAN, ALSO, AERIAL) if key in sets}
    parts, images = {}, {}
    for key, title, note, tables, figure in sections(found):
        parts[key] = {"title": title, "note": note, "tables": tables}
        if figure:
            path = study.folder / "figures" / f"{key}.png"
            save_figure(figure, path)
            images[key] = base64.b64encode(path.read_bytes()).decode()
    networks = {runner.path(job): job for job in trainings_for(all_cells(study))}.values()
    report = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "settings": _settings(study),
        "versions": versions(),
        "test_sets": {key: _description(one) for key, one in found.items()},
        "networks": [runner.settings(job) | runner.errors(job) for job in networks],
        "claims": claims.verdicts(found),
        "sections": parts,
    }
    write_json(study.folder / DATA, report, indent=1)

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    page = pages.get_template("template.html").render(report, images=images, show=format)
    write_text(study.folder / PAGE, page)
    return study.folder / PAGE


def _settings(study: Study) -> dict[str, Any]:
    plain = run_folder.as_json(study)
    return {key: plain[key] for key in plain if key not in NO_EFFECT_ON_RESULTS}


def _description(found: Findings) -> dict[str, Any]:
    held_out = found.held_out
    return {
        "label": found.label,
        "maps": len(held_out.maps),
        "layouts": len(set(held_out.layouts)),
        "flights": len(held_out.flights),
        "trained_on": found.runner.test_sets[AERIAL if found.maps == AERIAL else URBAN].label,
    }
