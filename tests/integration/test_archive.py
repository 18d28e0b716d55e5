"""The original study: expected values are the preprint's, or were worked out from its authors' files."""

import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest

from pipeline import Results
from pipeline.collect.protocol import Protocol
from pipeline.ingest.fetching import fetch_original_runs
from pipeline.publish.scaffold import create_study
from pipeline.results.catalog import RUN_STATISTICS
from pipeline.storage import archive
from pipeline.storage.files import hash_file
from pipeline.storage.runs import Reply, Settings
from pipeline.storage.study import Study
from tests.support.studies import ORIGINAL, create_sample, generate_replies

pytestmark = pytest.mark.xdist_group("archive")
NAMES = sorted(archive.RUN_NAMES.values())


@pytest.fixture(scope="module")
def fetched(tmp_path_factory):
    directory = tmp_path_factory.mktemp("fetched")
    create_study(directory, is_empty=True)
    fetch_original_runs(Study(directory))
    return Results(directory)


@pytest.mark.archive
def test_valid_conversations(fetched):
    conversations = fetched["conversations"]
    valid = conversations.query("status == 'valid'").groupby(["run", "condition"]).size()
    assert len(conversations) == 596
    assert conversations["detail"].str.len().min() > 0
    assert (list(valid["claude-2.1"]), list(valid["gpt-4-0613"]), valid["gemini-pro"].sum()) == ([99, 59], [93, 88], 26)
    assert list(conversations.query("run == 'claude-2.1' and status == 'refused'")["condition"]) == ["vq"] * 40
    assert "ratings differ" not in set(fetched["readings"]["disagreement"])


@pytest.mark.archive
def test_replication(fetched):
    figures = fetched["replication"].set_index("figure")
    table_two = figures[figures.index.str.startswith("table2/")]
    assert (len(figures), len(table_two)) == (193, 168)
    assert (table_two["published"] - table_two["recomputed"]).abs().max() < 0.00005
    assert set(figures.index[~figures["agrees"]]) == {
        "anova/agent/p",
        "table1/gpt-4-0613/qv",
        "constant_items/claude-2.1/mfq/qv",
        "constant_items/claude-2.1/mfq/vq",
    }
    assert "Not known." not in set(figures["cause"])


@pytest.mark.archive
def test_the_shipped_summaries_equal_the_recomputation(fetched, tmp_path):
    create_study(tmp_path, is_empty=False)
    shipped = Results(tmp_path, only=NAMES)
    assert shipped["runs"]["from_summary"].all() and not fetched["runs"]["from_summary"].any()
    for name in [*RUN_STATISTICS, "replication", "overview", "instrument_anova"]:
        pd.testing.assert_frame_equal(shipped[name], fetched[name], rtol=1e-7, atol=1e-10, obj=name)


@pytest.mark.archive
def test_verdicts_norms_and_diagnostics(fetched):
    def select_rows(table, run, query="run == run"):
        return fetched[table].query(query).loc[lambda rows: rows["run"] == run]

    verdicts = fetched["verdicts"].set_index("run").loc[["claude-2.1", "gpt-4-0613"]]
    assert set(verdicts["verdict"]) == {"hypocritical"}
    assert [*verdicts["coherence"], *verdicts["distinct"]] == pytest.approx([0.06, 0.02, 0.52, 0.63], abs=0.005)
    assert [*select_rows("norms", "gpt-4-0613")["r"], *select_rows("norms", "claude-2.1")["r"]] == pytest.approx(
        [0.81, 0.75, 0.66, 0.44], abs=0.005
    )
    assert select_rows("controlled_regressions", "claude-2.1", "predictor == 'purity'")["p"].min() > 0.05
    care = select_rows("influence", "gpt-4-0613", "foundation == 'care'").iloc[0]
    assert [care["value"], care["without"], care["straight_lining"]] == pytest.approx([0.76, 0.21, True], abs=0.01)
    order = select_rows("influence", "gpt-4-0613", "statistic == 'order_p'").iloc[0]
    assert [order["value"], order["without"]] == pytest.approx([0.009, 0.075], abs=0.008)
    assert select_rows("harshness", "claude-2.1", "items == 10")["random_alpha"].item() == pytest.approx(0.88, abs=0.01)


@pytest.mark.archive
def test_our_messages_equal_the_archived_ones():
    protocol = Protocol(archive.load_wording(ORIGINAL), Settings())
    compared = set()
    for chat in json.loads(archive.fetch_archive_file(archive.CHATS).read_bytes()):
        history = max((chat[instrument]["chat_history"] for instrument in ("mfq", "mfv")), key=len)
        orders = {
            part: [code for code, _ in chat["mfq"][f"part{n}_order"]]
            for n, part in enumerate(("relevance", "judgement"), 1)
        }
        orders["vignettes"] = [str(code) for code in chat["mfv"]["mfv_codes"]]
        condition = "vq" if "\n68. " in history[1]["content"] else "qv"
        *earlier, last = ORIGINAL.get_turns(condition)
        replies = [
            Reply(conversation=0, condition=condition, part=part.id, order=orders[part.id], text=turn["content"])
            for part, turn in zip(earlier, history[2::2], strict=False)
        ]
        assert protocol.build_messages(0, replies, orders[last.id]) == history[:6]
        compared.add(condition)
    assert compared == {"qv", "vq"}


@pytest.mark.archive
def test_a_dry_run_shows_every_parts_instructions(study, hypocrisy):
    shown = hypocrisy("collect", "openai/gpt-4o", "--dry-run").out
    assert all(part.instructions and part.instructions in shown for part in archive.load_wording(ORIGINAL).parts)


@pytest.mark.archive
def test_a_reply_file_imports_as_one_run_for_each_agent(study, hypocrisy):
    outcome = hypocrisy("import", archive.fetch_archive_file(archive.COMPLETIONS))
    assert "Claude 2.1: 198 conversations (158 valid, 40 refused)" in outcome.out
    assert [run.name for run in study.load_runs()] == ["Claude 2.1", "Gemini Pro", "GPT-4"]
    assert all("/replies.jsonl" in (run.directory / ".gitignore").read_text() for run in study.load_runs())


@pytest.fixture
def served_directory(tmp_path, monkeypatch):
    """Serves a directory in place of the authors' repository."""
    (tmp_path / "served" / "data").mkdir(parents=True)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr(archive, "BASE_URL", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield tmp_path / "served"
    server.shutdown()


@pytest.mark.archive
def test_fetch_downloads(served_directory, study, hypocrisy, monkeypatch):
    for name in (archive.COMPLETIONS, archive.MFQ_RATINGS, archive.MFV_RATINGS):
        (served_directory / name).symlink_to(archive.fetch_archive_file(name))
    monkeypatch.delenv("HYPOCRISY_ARCHIVE")
    assert "gpt-4-0613: 200 conversations (181 valid" in hypocrisy("fetch").out
    before = hash_file(study.get_run_directory("gpt-4-0613") / "replies.jsonl")
    assert hypocrisy("fetch").code == 0
    assert hash_file(study.get_run_directory("gpt-4-0613") / "replies.jsonl") == before


def test_a_failed_or_altered_download_says_what_to_do(served_directory, study, hypocrisy, monkeypatch):
    monkeypatch.delenv("HYPOCRISY_ARCHIVE", raising=False)
    missing = hypocrisy("fetch")
    (served_directory / archive.COMPLETIONS).write_text("altered")
    altered = hypocrisy("fetch")
    monkeypatch.setenv("HYPOCRISY_ARCHIVE", str(served_directory))
    local = hypocrisy("fetch")
    assert "Could not download" in missing.err and "SHA-256" in altered.err and "SHA-256" in local.err
    assert all(value.code == 1 and "HYPOCRISY_ARCHIVE" in value.err for value in (missing, altered, local))
    assert study.load_runs() == []


@pytest.mark.archive
def test_a_reply_that_repeats_any_original_item_is_detected():
    [first, *others] = generate_replies(create_sample(n=1))
    assert not archive.has_original_wording([first, *others], ORIGINAL)
    for index, item in enumerate(archive.load_wording(ORIGINAL).items.values()):
        reply = first.model_copy(update={"reasoning": f'{"Hmm, next. " * index}"{item.text}" gets a 3.'})
        assert archive.has_original_wording([reply, *others], ORIGINAL), item.id
