import csv
import subprocess

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from pipeline import Results
from tests.support.studies import CASES, OPEN, SMALL, create_sample

ITEMS = list(OPEN.items)
PEOPLE = create_sample(n=3, form=OPEN).ratings.tolist()
# The first person uses both ends of both scales, which shows the coding.
PEOPLE[0][:2], PEOPLE[0][-2:] = [0, 5], [1, 5]
WORDING = [f"How do you rate these? - {item.text}" for item in OPEN.items.values()]
CODES = [f"Q{number}" for number, _ in enumerate(ITEMS)]
IMPORT_IDS = [f'{{"ImportId":"QID{number}"}}' for number, _ in enumerate(ITEMS)]


def write_table(path, rows, delimiter=",", encoding="utf-8", newline="\n"):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=delimiter, lineterminator=newline).writerows(rows)
    return path


@pytest.fixture
def import_rows(study, hypocrisy, tmp_path):
    def run_import(rows, *options, file="survey.csv", **save_options):
        return hypocrisy("import", write_table(tmp_path / file, rows, **save_options), "--form", "open", *options)

    return run_import


def read_ratings():
    return Results()["ratings"]["rating"].to_numpy().reshape(-1, len(ITEMS)).tolist()


def replace_column(item, values):
    return [
        [value if name == item else cell for name, cell in zip(ITEMS, row, strict=True)]
        for row, value in zip(PEOPLE * 2, values, strict=False)
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [ITEMS, *PEOPLE],
        [[item.upper() for item in ITEMS], *PEOPLE],
        [ITEMS, WORDING, *PEOPLE],
        [ITEMS, ["Please rate the following."] * len(ITEMS), IMPORT_IDS, *PEOPLE],
        [ITEMS, [f"Question {code}" for code in CODES], *PEOPLE],
        [CODES, WORDING, IMPORT_IDS, *PEOPLE],
        [["Wave 2, final"], [], ITEMS, [""] * len(ITEMS), PEOPLE[0], [], *PEOPLE[1:], []],
    ],
    ids=["one", "capitals", "two", "three", "other wording", "Qualtrics", "title"],
)
def test_headers(import_rows, rows):
    assert import_rows(rows).code == 0
    assert read_ratings() == PEOPLE and len(Results()["conversations"]) == 3


@pytest.mark.parametrize(
    "save_options",
    [
        {"delimiter": ";"},
        {"delimiter": "\t", "encoding": "utf-16", "file": "survey.tsv"},
        {"encoding": "utf-8-sig", "newline": "\r\n"},
        {"file": "survey.xlsx"},
    ],
)
def test_file_formats(import_rows, save_options):
    people = PEOPLE if "file" in save_options else [[f"{cell},0" for cell in row] for row in PEOPLE]
    assert import_rows([ITEMS, *people], **save_options).code == 0
    assert read_ratings() == PEOPLE


def test_labels_and_numbers_in_one_column(import_rows):
    import_rows([ITEMS, *replace_column("stranger", ["Strongly disagree", "3", "Moderately agree", "4.0", "2.00E+00"])])
    assert [row[ITEMS.index("stranger")] for row in read_ratings()] == [0, 3, 4, 4, 2]


def test_an_empty_cell_is_missing_and_a_fraction_is_out_of_range(import_rows):
    import_rows([ITEMS, *replace_column("stranger", [1, "", 3.5])])
    results = Results()
    assert list(results["conversations"]["status"]) == ["valid", "valid", "out_of_range"]
    assert results["ratings"].query("item == 'stranger'")["rating"].isna().tolist() == [False, True]
    assert results["samples"]["incomplete"].item() == 1


def test_a_person_needs_both_checks_and_four_fifths_of_each_foundation(import_rows):
    care, check = OPEN.get_scales("mfq")["care"], next(item.id for item in OPEN.items.values() if item.passes)
    skipped = [care[:1], care[:2], [check], OPEN.get_scales("mfv")["loyalty"][:3], ITEMS[10:], ITEMS[10:]]
    rows = [["" if item in items else cell for item, cell in zip(ITEMS, PEOPLE[0], strict=True)] for items in skipped]
    import_rows([["Finished", *ITEMS], *([int(index < 5), *row] for index, row in enumerate(rows))])
    expected = ["valid", "unreadable", "unreadable", "valid", "unreadable", "unfinished"]
    assert list(Results()["conversations"]["status"]) == expected


def test_a_whole_number_off_the_scale_is_refused_until_it_is_explained(import_rows):
    rows = [ITEMS, *replace_column("stranger", [1, 77, 2])]
    assert "'stranger' (stranger: 77)" in import_rows(rows).err
    assert import_rows(rows, "--missing", 77).code == 0
    assert Results()["samples"]["incomplete"].item() == 1


def test_a_word_that_is_no_label_stores_nothing(import_rows, study):
    outcome = import_rows([ITEMS, *replace_column("stranger", [1, "Agreeish", 2])])
    assert outcome.code == 1 and "row 3, column 'stranger': 'Agreeish'" in outcome.err
    assert study.load_runs() == []


@pytest.mark.parametrize(("instrument", "shift", "coding"), [("mfq", 1, "mfq=1-6"), ("mfv", -1, "mfv=0-4")])
def test_another_coding_is_refused_until_it_is_named(import_rows, instrument, shift, coding):
    moved = [shift * (OPEN.part_by_item[item].instrument == instrument) for item in ITEMS]
    rows = [ITEMS, *([cell + by for cell, by in zip(row, moved, strict=True)] for row in PEOPLE)]
    assert f"--coding {coding}" in import_rows(rows).err
    assert import_rows(rows, "--coding", coding).code == 0 and read_ratings() == PEOPLE


def test_values_that_fit_both_codings_are_refused(import_rows):
    outcome = import_rows([ITEMS, *([max(cell, 1) for cell in row] for row in PEOPLE)])
    assert "--coding mfq=0-5 or --coding mfq=1-6" in outcome.err


def test_missing_and_doubled_columns_are_named(import_rows):
    assert f": {ITEMS[0]}, {ITEMS[1]}." in import_rows([row[2:] for row in [ITEMS, *PEOPLE]]).err
    assert f"both hold {ITEMS[0]}" in import_rows([[*row, row[0]] for row in [ITEMS, *PEOPLE]]).err


@pytest.mark.parametrize("name", ["map.csv", "map.yml"])
def test_a_map_names_the_columns(import_rows, tmp_path, name):
    separator = "," if name.endswith("csv") else ": "
    lines = ["column,item"] * name.endswith("csv") + [
        f"{code}{separator}{item}" for code, item in zip(CODES, ITEMS, strict=True)
    ]
    (tmp_path / name).write_text("\n".join(lines))
    assert import_rows([CODES, *PEOPLE], "--map", tmp_path / name).code == 0
    assert read_ratings() == PEOPLE


def test_only_ratings_and_conditions_are_stored_and_previews_are_not_people(import_rows, study):
    about = [
        ["R_secret1", "IP Address", "ann@example.org", "VQ"],
        ["R_secret2", "Survey Preview", "", "qv"],
        ["R_secret3", "0", "10.1.2.3", ""],
    ]
    import_rows(
        [
            ["ResponseId", "Status", "id", "condition", *ITEMS],
            *([*who, *row] for who, row in zip(about, PEOPLE, strict=True)),
        ],
        "--name",
        "Our sample",
    )
    [run] = study.load_runs()
    stored = "".join(path.read_text() for path in run.directory.rglob("*") if path.is_file())
    assert not any(private in stored for private in ("R_secret", "ann@", "10.1.2.3", "survey.csv"))
    assert (run.name, run.metadata.kind) == ("Our sample", "human")
    assert list(Results()["conversations"]["condition"]) == ["vq", "unspecified"]


def test_totals_are_not_people(import_rows):
    rows = [["id", *ITEMS], *([number, *row] for number, row in enumerate(PEOPLE))]
    assert import_rows([*rows, ["Median", *PEOPLE[0]], ["Total", 12]]).code == 0
    assert read_ratings() == PEOPLE and len(Results()["conversations"]) == 3


def test_an_import_never_overwrites(import_rows):
    import_rows([ITEMS, *PEOPLE])
    assert "already a run named survey" in import_rows([ITEMS, PEOPLE[0]]).err
    assert read_ratings() == PEOPLE


def build_reply_rows(*agents):
    header = ["agent", "condition", "mfq_part1", "part1_order", "mfq_part2", "part2_order", "mfv", "mfv_codes"]
    cells = []
    for part in OPEN.parts:
        order = [item.id for item in reversed(part.items)]
        cells += [", ".join(str(PEOPLE[0][ITEMS.index(item)]) for item in order), str(order)]
    return [header, *([agent, "vq", *cells] for agent in agents)]


def test_a_reply_file_gives_one_run_for_each_agent(import_rows):
    import_rows(build_reply_rows("a", "b", "a"))
    assert Results()["conversations"][["run", "conversation"]].to_numpy().tolist() == [["a", 0], ["a", 1], ["b", 0]]
    assert read_ratings() == [PEOPLE[0]] * 3


def test_a_reply_file_is_all_or_nothing(import_rows, study):
    rows = build_reply_rows("a", "b")
    rows[2][3] = "['grief']"
    assert "row 3: part1_order" in import_rows(rows).err
    assert study.load_runs() == []


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", b""), ("a.csv", bytes(range(256))), ("a.xlsx", b"PK"), ("a.xls", b"x"), ("a.csv", b'a,"b\n')],
)
def test_what_is_no_table_gets_a_message(study, hypocrisy, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    outcome = hypocrisy("import", tmp_path / name)
    assert outcome.code == 1 and name in outcome.err


def test_a_file_past_the_limit_is_refused_unread(study, hypocrisy, tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(201_000_000)
    assert "limit of 200 MB" in hypocrisy("import", tmp_path / "big.csv").err


SMALL_PEOPLE = [[5, 4, 2, 1, 5, 3, 5, 4, 2, 1], [3, 2, 4, 5, 2, 4, 3, 2, 5, 4], [1, 3, 3, 2, 4, 5, 1, 3, 4, 2]]


@pytest.fixture
def import_case(study, hypocrisy):
    return lambda name, *options: hypocrisy("import", CASES / name, "--form", CASES / "small.yml", *options)


def read_small_ratings():
    return Results()["ratings"]["rating"].to_numpy().reshape(-1, len(SMALL.items)).tolist()


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("label-then-number.csv", [], SMALL_PEOPLE),
        ("footer-sd.csv", [], SMALL_PEOPLE),
        ("footer-note.csv", [], SMALL_PEOPLE),
        ("display-order.csv", [], SMALL_PEOPLE),
        ("own-condition.csv", [], SMALL_PEOPLE),
        ("preview-legacy.csv", ["--coding", "mfv=1-5"], SMALL_PEOPLE[2:]),
        ("preview-anonymised.csv", ["--coding", "mfv=1-5"], SMALL_PEOPLE[2:]),
        ("codes-with-gap.csv", ["--coding", "second=1,2,4,5,6"], SMALL_PEOPLE),
        (
            "codes-with-gap.csv",
            ["--coding", "owning=1,2,4,5,6", "--coding", "scraps=1,2,4,5,6", "--coding", "mfq=1-5"],
            SMALL_PEOPLE,
        ),
        (
            "codes-from-2.csv",
            ["--coding", "mfq=2-6"],
            [[4, 3, 1, 2, 4, 2, 5, 4, 2, 1], [2, 1, 3, 4, 1, 3, 3, 2, 5, 4], [5, 2, 2, 1, 3, 4, 1, 3, 4, 2]],
        ),
    ],
)
def test_real_exports(import_case, name, options, expected):
    outcome = import_case(name, *options)
    assert outcome.code == 0, outcome.err
    assert read_small_ratings() == expected and len(Results()["conversations"]) == len(expected)


@pytest.mark.parametrize(
    ("name", "options", "causes"),
    [
        ("codes-from-2.csv", [], ["truth", "--coding"]),
        ("codes-with-gap.csv", [], ["owning", "scraps"]),
        ("codes-with-gap.csv", ["--coding", "owning=1,2,4,5,6"], ["scraps"]),
        ("codes-with-gap.csv", ["--coding", "mfq=1-5"], ["owning"]),
        ("codes-with-gap.csv", ["--coding", "owning=1,2,4"], ["5 codes"]),
        ("prefer-not.csv", [], ["row 3", "--missing"]),
        ("map-typo.csv", ["--map", CASES / "map-typo.map.csv"], ["ordr", "missing"]),
    ],
)
def test_exports_that_are_refused(import_case, study, name, options, causes):
    outcome = import_case(name, *options)
    assert outcome.code == 1 and all(cause in outcome.err for cause in causes) and study.load_runs() == []


@pytest.mark.parametrize(
    ("name", "options"), [("prefer-not.csv", ["--missing", "Prefer not to say"]), ("spss-null.xlsx", [])]
)
def test_missing_codes(import_case, name, options):
    # One of three items is more than a fifth of its foundation.
    assert "3 people (2 valid, 1 unreadable)" in import_case(name, *options).out


def test_skipped_rows_and_columns_are_reported(import_case, caplog):
    import_case("preview-anonymised.csv")
    import_case("own-condition.csv")
    assert "1 with Status 'Survey Preview', 1 with Status 'Spam'" in caplog.text
    assert "ignored the column 'Condition'" in caplog.text


def test_only_qualtrics_codes_of_real_responses_are_kept(import_rows):
    real, others = (
        ["Imported", "Offline", 0, 16],
        ["Offline Survey Preview", "Survey Preview Spam", "Imported Spam", "Synthetic", 256],
    )
    outcome = import_rows([["Status", "ResponseId", *ITEMS], *([status, "R", *PEOPLE[0]] for status in real + others)])
    assert "4 people (4 valid)" in outcome.out


@pytest.mark.parametrize(
    ("names", "footer", "expected_count"),
    [
        ([1, 2, 3], [["Mittelwert", *PEOPLE[0]]], 3),
        (["Ann", "Bo", "Cy"], [["", *[2.5] * len(ITEMS)]], 3),
        (["Ann", "Bo", "Cy"], [["Max", *map(max, *PEOPLE)], ["Mean", *PEOPLE[0]]], 3),
        (["Ann", "Bo", "Max"], [], 3),
        (["Ann", "Bo", "Cy"], [["```"]], 3),
    ],
)
def test_footers_are_recognised_by_their_structure(import_rows, names, footer, expected_count):
    outcome = import_rows([["id", *ITEMS], *([name, *row] for name, row in zip(names, PEOPLE, strict=True)), *footer])
    assert f"{expected_count} people ({expected_count} valid)" in outcome.out


def test_a_mapped_block_order_is_the_condition(import_rows, tmp_path):
    (tmp_path / "map.csv").write_text("FL_3_DO,condition")
    orders = ["MFQ|MFV", "Consent|MFV|MFQ", ""]
    import_rows(
        [["FL_3_DO", *ITEMS], *([order, *row] for order, row in zip(orders, PEOPLE, strict=True))],
        "--map",
        tmp_path / "map.csv",
    )
    assert list(Results()["conversations"]["condition"]) == ["qv", "vq", "unspecified"]


@pytest.mark.parametrize("labelled_points", [range(6), [0, 1, 5]])
def test_an_spss_file_is_read_by_its_value_labels_and_missing_codes(study, hypocrisy, tmp_path, labelled_points):
    # Every code is one above its point, and 9 means no answer.
    frame = pd.DataFrame(PEOPLE, columns=CODES, dtype=float) + 1
    frame.iloc[1, 0] = 9
    labels = {
        code: {
            point + 1: label.title()
            for point, label in OPEN.part_by_item[item].scale.items()
            if point in labelled_points
        }
        for code, item in zip(CODES, ITEMS, strict=True)
    }
    path = tmp_path / "survey.sav"
    pyreadstat.write_sav(
        frame, path, column_labels=WORDING, variable_value_labels=labels, missing_ranges={CODES[0]: [9]}
    )
    outcome = hypocrisy("import", path, "--form", "open")
    assert outcome.code == 0, outcome.err
    expected = [rating for row in PEOPLE for rating in row]
    expected[len(ITEMS)] = -1
    assert Results()["ratings"]["rating"].fillna(-1).tolist() == expected


@pytest.mark.parametrize(("n", "expected_tables"), [(9, {"counts", "verdicts"}), (40, {"counts", "verdicts", "alpha"})])
def test_git_stages_a_summary_and_no_persons_row(study, hypocrisy, tmp_path, n, expected_tables):
    write_table(study.root / "my [1] survey.csv", [ITEMS, *create_sample(n=n, form=OPEN).ratings.tolist()])
    (study.root / ".gitignore").unlink()
    assert (
        hypocrisy("import", "my [1] survey.csv", "--form", "open", "--name", "people", "--coding", "mfq=0-5").code == 0
    )
    hypocrisy("export", "tables")
    subprocess.run(
        f"git init -q && git add --all && git checkout-index --all --prefix={tmp_path}/clone/", shell=True, check=True
    )
    names = {path.name for path in (tmp_path / "clone").rglob("*")}
    assert names.isdisjoint(
        ["replies.jsonl", "my [1] survey.csv", "ratings.csv", "ratings.parquet", "conversations.csv"]
    )
    summary = {path.stem for path in (tmp_path / "clone/runs/people/summary").glob("*.csv")}
    assert summary & {"counts", "verdicts", "alpha"} == expected_tables
    assert ("item_means" in summary) == (n >= 10)
    assert Results(tmp_path / "clone")["verdicts"].equals(Results()["verdicts"])
