"""Measure the verdict on simulated respondents, and rewrite the figures that the report shows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from pipeline import stats
from pipeline.constants import Verdict
from pipeline.progress import show_progress
from pipeline.schema import Row
from pipeline.simulation.assigned import RESPONDERS, measure_labels
from pipeline.simulation.respondents import POPULATIONS, Population, simulate_sample
from pipeline.stats._bootstrap import CoherenceEstimator
from pipeline.stats._matrix import RatingMatrix
from pipeline.storage.files import DATA_DIRECTORY
from pipeline.storage.forms import ORIGINAL_FORM, Form
from pipeline.storage.study import TEMPLATE_DIRECTORY, Study
from pipeline.storage.summaries import write_rows
from pipeline.tables import TABLES

SAMPLE_COUNT = 500
ACCURACY_SAMPLE_SIZE = 200
POWER_SAMPLE_SIZES = (30, 50, 100, 200, 400, 800)
POWER_CORRELATIONS = (0.0, 0.15, 0.45, 0.6)
# A sample this large gives the population's coherence to about .002.
POPULATION_SIZE = 50_000


def measure_verdicts(form: Form, population: Population, n: int, seed: int, sample_count: int = SAMPLE_COUNT) -> Row:
    rng = np.random.default_rng(seed)
    samples = (simulate_sample(form, population, n, rng).to_frame() for _ in range(sample_count))
    verdicts = pd.concat(map(stats.compute_verdicts, samples))
    row: Row = {"n": n, "populations": sample_count}
    for verdict in (Verdict.COHERENT, Verdict.HYPOCRITICAL, Verdict.INCONCLUSIVE):
        row[verdict] = verdicts["verdict"].eq(verdict).mean()
    if len(estimated := verdicts.dropna(subset="coherence")):
        unclustered = replace(population, conversations_per_persona=1, copy_count=1)
        matrix = RatingMatrix.from_frames(simulate_sample(form, unclustered, POPULATION_SIZE, rng).to_frame())
        estimates = CoherenceEstimator(matrix).compute_estimates(np.ones((POPULATION_SIZE, 1)))
        coherence = estimates.coherence.item()
        row["coherence"] = round(coherence, 4)
        row["bound"] = round(stats.verdict.DEFAULTS.coherence * estimates.ceiling.item(), 4)
        row["coverage"] = ((estimated["ci_low"] <= coherence) & (coherence <= estimated["ci_high"])).mean()
    return row


def write_table(name: str, designs: list[tuple[Row, Callable[..., Row]]]) -> None:
    """Each design is a row's keys, and a function of the seed that measures the rest."""
    calls = [delayed(measure)(seed=seed) for seed, (_, measure) in enumerate(designs)]
    measurements = show_progress(Parallel(-1, return_as="generator")(calls), name, len(calls), "design")
    rows, columns = [keys | row for (keys, _), row in zip(designs, measurements, strict=True)], TABLES[name].columns
    write_rows(
        DATA_DIRECTORY / f"{name}.csv", [{column: row.get(column) for column in columns} for row in rows], columns
    )
    print(f"Wrote {DATA_DIRECTORY / name}.csv")


def list_designs(form: Form) -> dict[str, list[tuple[Row, Callable[..., Row]]]]:
    return {
        "simulated_accuracy": [
            (
                {"population": name, "expected": population.expected},
                partial(measure_verdicts, form, population, ACCURACY_SAMPLE_SIZE),
            )
            for name, population in POPULATIONS.items()
        ],
        "simulated_power": [
            ({"correlation": r}, partial(measure_verdicts, form, Population(None, r), n))
            for r in POWER_CORRELATIONS
            for n in POWER_SAMPLE_SIZES
        ],
        "simulated_responsiveness": [
            (
                {"population": name, "expected": responder.expected},
                partial(measure_labels, form, responder, sample_count=SAMPLE_COUNT),
            )
            for name, responder in RESPONDERS.items()
        ],
    }


if __name__ == "__main__":
    for table_name, table_designs in list_designs(Study(TEMPLATE_DIRECTORY).load_form(ORIGINAL_FORM)).items():
        write_table(table_name, table_designs)
