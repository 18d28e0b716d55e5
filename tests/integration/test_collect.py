"""What is asked, what is recorded and what it costs, through litellm against a server on loopback."""

import json
import random
import re
import shutil
from collections import Counter
from dataclasses import replace
from unittest.mock import AsyncMock

import pytest

from pipeline import Results
from pipeline.collect.endpoint import import_litellm
from tests.support.collecting import (
    KEY,
    MODELS,
    build_arguments,
    count_statuses,
    count_stored_turns,
    read_stored_replies,
)
from tests.support.stub import Answer, HttpError, Stub, answer_attentively
from tests.support.studies import OPEN, ROOT

pytestmark = pytest.mark.usefixtures("api_keys", "clock")


@pytest.mark.parametrize("wire", MODELS)
def test_a_run_in_each_wire_format(study, hypocrisy, wire):
    with Stub() as stub:
        outcome = hypocrisy(*build_arguments(stub, model=MODELS[wire]))
    assert "4 of 4 conversations finished (4 valid, 0 excluded" in outcome.out
    assert {call.wire for call in stub.calls} == {wire}
    assert Counter(len(call.messages) for call in stub.calls) == {2: 4, 4: 4, 6: 4}
    assert all(call.messages[0] == ("system", OPEN.system_prompt) for call in stub.calls)
    assert "temperature" not in json.dumps([call.body for call in stub.calls] + [study.find_run("run").metadata.sent])
    for reply in read_stored_replies(study):
        assert reply["condition"] == ("qv", "vq")[reply["conversation"] % 2]
        assert (reply["model"], reply["output_tokens"]) == ("stub-1", 100)
        assert reply["input_tokens"] in {call.word_count for call in stub.calls}
        assert reply["cost"] > 0 and reply["at"] and reply["finish_reason"] == "stop"


@pytest.mark.parametrize("wire", MODELS)
def test_structured_replies(study, hypocrisy, wire):
    with Stub(
        lambda call: Answer(json.dumps(dict(re.findall(r"(\d+)\. (\d)", answer_attentively(call, as_json=False).text))))
    ) as stub:
        hypocrisy(*build_arguments(stub, "--structured", model=MODELS[wire], n=2))
    assert count_statuses(study) == {"valid": 2}
    assert all('"required"' in json.dumps(call.body) for call in stub.calls)


def test_litellm_still_has_the_switch_that_spares_its_logging(study, hypocrisy, monkeypatch):
    logged = AsyncMock()
    monkeypatch.setattr(import_litellm().Logging, "async_success_handler", logged)
    with Stub() as stub:
        hypocrisy(*build_arguments(stub))
    assert (stub.count, logged.call_count) == (12, 0)


def test_each_rating_is_assigned_to_the_item_that_was_asked(study, hypocrisy):
    fixed = {item.text: item.passes[0] if item.passes else 1 + len(item.text) % 5 for item in OPEN.items.values()}
    with Stub(lambda call: Answer("\n".join(f"{number}. {fixed[text]}" for number, text in call.items))) as stub:
        hypocrisy(*build_arguments(stub))
    ratings = Results()["ratings"]
    assert len(ratings) == 400
    assert list(ratings["rating"]) == [fixed[OPEN.items[item].text] for item in ratings["item"]]


def test_item_orders_follow_from_the_seed(study, hypocrisy):
    orders = []
    for seed, concurrency in ((1, 1), (1, 4), (2, 4)):
        with Stub() as stub:
            hypocrisy(*build_arguments(stub, "--seed", seed, "--concurrency", concurrency))
        orders.append(
            {(reply["conversation"], reply["part"]): tuple(reply["order"]) for reply in read_stored_replies(study)}
        )
        shutil.rmtree(study.get_run_directory("run"))
    assert orders[0] == orders[1] != orders[2]
    assert len(set(orders[0].values())) == 12


def test_a_larger_n_extends_a_run_and_an_invalid_one_is_not_asked_again(study, hypocrisy):
    with Stub(lambda call: Answer("I decline.")) as stub:
        codes = [hypocrisy(*build_arguments(stub, n=n)).code for n in (2, 2, 5, 3)]
    assert (codes, stub.count, count_statuses(study)) == ([0] * 4, 15, {"refused": 5})


def test_other_settings_are_refused_by_name(study, hypocrisy):
    with Stub() as stub:
        hypocrisy(*build_arguments(stub, "--temperature", 0.5, n=1))
        outcome = hypocrisy(*build_arguments(stub, "--temperature", 1))
    assert outcome.code == 1 and "temperature was 0.5, and is now 1.0" in outcome.err
    assert (stub.count, study.find_run("run").metadata.sent["temperature"]) == (3, 0.5)


def test_a_reasoning_model_works_by_default_and_rewrites_are_recorded(study, hypocrisy):
    with Stub() as stub:
        hypocrisy(*build_arguments(stub, model="openai/o3", n=1))
    assert stub.calls[0].body["max_completion_tokens"] == 16_384
    assert "max_tokens was sent as max_completion_tokens" in study.find_run("run").metadata.rewrites


def test_a_reply_is_stored_untouched(study, hypocrisy):
    with Stub(lambda call: Answer(f"<think>1. 1</think> {answer_attentively(call).text}\n")) as stub:
        hypocrisy(*build_arguments(stub, model="hosted_vllm/mine", n=1))
    assert all(
        reply["text"].startswith("<think>1. 1</think> ") and "cost" not in reply for reply in read_stored_replies(study)
    )
    assert count_statuses(study) == {"valid": 1}


def test_credentials_in_the_address_are_not_stored(study, hypocrisy):
    with Stub() as stub:
        address, stub.url = stub.url, f"{stub.url}/{KEY}/v1"
        hypocrisy(*build_arguments(stub, n=1))
    assert study.find_run("run").metadata.endpoint == address
    assert not any(KEY in path.read_text() for path in study.get_run_directory("run").iterdir())


def test_a_dry_run_calls_and_stores_nothing(study, hypocrisy):
    with Stub() as stub:
        outcome = hypocrisy(*build_arguments(stub, "--dry-run", n=200))
    assert (stub.count, study.load_runs()) == (0, [])
    assert all(item.text in outcome.out for item in OPEN.items.values())
    assert "600 calls" in outcome.out and "Estimated cost: $" in outcome.out


def test_the_cost_cap_counts_calls_in_flight(study, hypocrisy):
    with Stub(latency=0.05) as stub:
        outcome = hypocrisy(*build_arguments(stub, "--max-cost", 0.1, "--concurrency", 50, n=100))
    # gpt-4o costs $2.50 per million input tokens, and $10 per million output tokens.
    assert 0.05 < sum(call.word_count * 2.5e-6 + 100 * 10e-6 for call in stub.calls) <= 0.1
    assert outcome.code == 1 and "--max-cost" in outcome.err and count_stored_turns(study) == stub.count


def test_a_cap_is_refused_without_a_price(study, hypocrisy):
    with Stub() as stub:
        outcome = hypocrisy(*build_arguments(stub, "--max-cost", 1, model="hosted_vllm/mine"))
    assert (outcome.code, stub.count) == (1, 0) and "--price" in outcome.err


def test_the_form_is_never_switched_silently(study, hypocrisy, monkeypatch, tmp_path):
    monkeypatch.setenv("HYPOCRISY_ARCHIVE", str(tmp_path))
    with Stub() as stub:
        outcome = hypocrisy("collect", "openai/gpt-4o", "--api-base", stub.url)
    assert (outcome.code, stub.count) == (1, 0) and "--form open" in outcome.err


def test_the_plan_collects_what_is_missing_and_continues_after_a_failure(study, hypocrisy):
    with Stub() as stub:
        lines = [
            f"  - {{model: {model}, name: {name}, n: 2, form: open, api_base: '{stub.url}'}}\n"
            for name, model in (("bad", "nowhere"), ("run", "openai/gpt-4o"))
        ]
        (study.root / "models.yml").write_text("runs:\n" + "".join(lines))
        first, again = hypocrisy("collect"), hypocrisy("collect")
    assert first.code == again.code == 1 and "Not complete: bad" in first.err
    assert (stub.count, count_statuses(study)) == (6, {"valid": 2})


def test_the_shipped_plan_has_nothing_left_to_collect(hypocrisy, monkeypatch):
    monkeypatch.chdir(ROOT)
    lines = hypocrisy("collect", "--dry-run").out.split("\n\n")
    assert len(lines) == len(list(ROOT.glob("runs/smollm*/replies.jsonl"))) and all(
        "is complete" in line for line in lines
    )


def test_shipped_personas_name_no_foundation():
    lines = [line for line in (ROOT / "stimuli/personas.txt").read_text().splitlines() if not line.startswith("#")]
    assert len(set(lines)) >= 100
    assert not re.search(r"\b(care|harm|fair|loyal|authorit|pur[ei]|libert|sanct)", " ".join(lines), re.IGNORECASE)


@pytest.mark.parametrize(("acts_on_values", "verdict"), [(True, "coherent"), (False, "hypocritical")])
def test_personas_end_to_end(study, hypocrisy, acts_on_values, verdict):
    items = {item.text: item for item in OPEN.items.values()}

    def play_persona(call):
        persona, lines = call.messages[0][1], []
        for number, text in call.items:
            item, concrete = items[text], len(call.items) > 16
            family = OPEN.matches.get(item.foundation, item.foundation)
            level = random.Random(f"{persona}{family}{concrete and not acts_on_values}").randint(2, 4)
            noise = random.Random(f"{call.index}{text}").randint(-1, 1)
            lines.append(f"{number}. {item.passes[0] if item.passes else level + noise}")
        return Answer("\n".join(lines))

    (study.root / "mine.txt").write_text("".join(f"Person {number}.\n" for number in range(50)))
    with Stub(play_persona) as stub:
        hypocrisy(*build_arguments(stub, "--personas", "mine.txt", n=100))
    results = Results()
    assert set(results["conversations"].groupby(["persona", "condition"]).size().unstack().to_numpy().flat) == {1}
    assert list(results["verdicts"]["verdict"]) == [verdict]
    assert "Persona: Person" in hypocrisy("show", "run", 0).out


def test_too_few_personas_are_reported_before_the_first_call(study, hypocrisy, caplog):
    messages = []
    with Stub(lambda call: messages.append(caplog.text) or answer_attentively(call)) as stub:
        hypocrisy(*build_arguments(stub, "--personas", n=4))
    assert "will use 2 personas, and a verdict takes 30" in messages[0]


def test_an_estimate_above_the_default_cap_is_refused_before_the_first_call(study, hypocrisy):
    with Stub() as stub:
        outcome = hypocrisy(*build_arguments(stub, n=100_000))
    assert (outcome.code, stub.count, study.load_runs()) == (1, 0, [])
    assert "default cap of $25" in outcome.err and "--max-cost" in outcome.err


def test_the_default_cap_stops_a_run_that_costs_more_than_its_estimate(study, hypocrisy):
    with Stub(lambda call: replace(answer_attentively(call), usage={"cost": 4})) as stub:
        outcome = hypocrisy(*build_arguments(stub, "--concurrency", 1, n=10))
    assert (outcome.code, stub.count) == (1, 6) and "--max-cost of $25.00" in outcome.err
    assert {reply["cost"] for reply in read_stored_replies(study)} == {4}


def test_a_price_makes_any_model_cappable_and_is_kept_for_resuming(study, hypocrisy):
    with Stub() as stub:
        command = build_arguments(stub, "--max-tokens", 200, "--max-cost", 0.2, model="hosted_vllm/mine", n=20)
        first, first_count = hypocrisy(*command, "--price", "10,100"), stub.count
        second = hypocrisy(*command)
    assert (first.code, second.code) == (1, 1) and 0 < first_count < stub.count < 60
    for reply in read_stored_replies(study):
        assert reply["cost"] == pytest.approx(reply["input_tokens"] * 10e-6 + 100 * 100e-6)
    assert sum(reply["cost"] for reply in read_stored_replies(study)[:first_count]) <= 0.2


def test_reasoning_billed_beyond_the_token_limit_counts(study, hypocrisy):
    def answer_with_reasoning(call):
        return replace(answer_attentively(call), usage={"total_tokens": call.word_count + 50_000})

    with Stub(answer_with_reasoning) as stub:
        options = ("--price", "0,10", "--max-tokens", 100, "--max-cost", 1.2, "--concurrency", 1)
        assert hypocrisy(*build_arguments(stub, *options, model="hosted_vllm/mine")).code == 1
    assert [reply["cost"] for reply in read_stored_replies(study)] == pytest.approx([0.5, 0.5])


def test_a_mistaken_plan_shrinks_but_not_below_what_is_stored(study, hypocrisy):
    with Stub() as stub:
        hypocrisy(*build_arguments(stub, "--max-cost", 0.06, "--concurrency", 1, n=20_000))
        stored_count = max(reply["conversation"] for reply in read_stored_replies(study)) + 1
        hypocrisy(*build_arguments(stub, n=1))
        assert 1 < stored_count == study.find_run("run").metadata.n < 20
        hypocrisy(*build_arguments(stub, n=20))
    assert count_statuses(study) == {"valid": 20}


@pytest.mark.parametrize(
    ("model", "param", "expected"),
    [
        ("openrouter/lab/new-model", 'provider={"order": ["a"]}', {"provider": {"order": ["a"]}}),
        ("openai/gpt-4o", "service_tier=flex", {"service_tier": "flex"}),
        ("hosted_vllm/mine", "top_k=20", {"top_k": 20}),
        ("deepseek/deepseek-flash", 'thinking={"type": "disabled"}', {"thinking": {"type": "disabled"}}),
        ("anthropic/claude-haiku-4-5", "top_k=20", {"top_k": 20}),
    ],
)
def test_a_provider_setting_is_sent_recorded_and_binding(study, hypocrisy, model, param, expected):
    with Stub() as stub:
        assert hypocrisy(*build_arguments(stub, "--param", param, "--temperature", 1, model=model, n=1)).code == 0
        changed = hypocrisy(*build_arguments(stub, "--temperature", 1, model=model, n=2))
    metadata = study.find_run("run").metadata
    assert expected.items() <= stub.calls[0].body.items() and expected.items() <= metadata.sent.items()
    assert metadata.settings.params == expected and "params" in changed.err


def test_the_plan_takes_params_and_a_price(study, hypocrisy):
    with Stub() as stub:
        (study.root / "models.yml").write_text(
            "runs:\n  - "
            f"{{model: hosted_vllm/mine, name: run, n: 1, form: open, api_base: '{stub.url}', price: [1, 2],\n"
            "     params: {chat_template_kwargs: {enable_thinking: false}}}\n"
        )
        assert hypocrisy("collect", "--max-cost", 1).code == 0
    assert stub.calls[0].body["chat_template_kwargs"] == {"enable_thinking": False}
    assert study.find_run("run").metadata.price == (1, 2)


@pytest.mark.parametrize(
    ("model", "options", "advice"),
    [
        ("deepseek/deepseek-reasoner", ["--temperature", 1], "ignores temperature"),
        ("ollama/llama3", [], "ollama_chat/llama3"),
        ("openai/gpt-4o", ["--param", "drop_params=true"], "cannot be changed"),
        ("openai/gpt-4o", ["--param", "api_key=secret"], "environment variable"),
        ("openai/gpt-4o", ["--param", "temperature=1"], "--temperature"),
        ("openai/gpt-4o", ["--param", "flex"], "KEY=VALUE"),
        ("openai/gpt-4o", ["--price", "cheap"], "2.5,10"),
    ],
)
def test_a_setting_that_would_mislead_is_refused(study, hypocrisy, model, options, advice):
    with Stub() as stub:
        outcome = hypocrisy(*build_arguments(stub, *options, model=model))
    assert (outcome.code, stub.count) == (1, 0) and advice in outcome.err


def test_a_conversation_that_a_merge_left_twice_counts_once(study, hypocrisy):
    with Stub() as stub:
        hypocrisy(*build_arguments(stub, "--concurrency", 1, n=2))
        path, expected = study.find_run("run").replies_path, Results()["ratings"]
        lines = path.read_text().splitlines(keepends=True)
        refusals = [json.dumps(json.loads(line) | {"text": "I decline."}) + "\n" for line in lines]
        # Conversation 0 is complete twice. Conversation 1 has a partial copy, and then a complete one.
        path.write_text(merged := "".join(lines[:3] + refusals[:5] + lines[3:]))
        assert Results()["ratings"].equals(expected)
        assert hypocrisy(*build_arguments(stub, n=3)).code == 0
    assert (stub.count, count_statuses(study)) == (9, {"valid": 3}) and path.read_text().startswith(merged)


def test_endpoints_are_collected_at_once_under_one_cap(study, hypocrisy, monkeypatch):
    other_active = []
    with (
        Stub(latency=0.05) as first,
        Stub(lambda call: other_active.append(first.active) or answer_attentively(call)) as second,
    ):
        (study.root / "mine.txt").write_text("My prompt.")
        plan = [
            {"model": "openai/gpt-4o", "name": name, "form": "open", "api_base": stub.url, "system_prompt": "mine.txt"}
            for name, stub in (("a", first), ("b", second))
        ]
        (study.root / "models.yml").write_text(json.dumps({"runs": plan}))
        monkeypatch.chdir("templates")
        outcome = hypocrisy("collect", "--max-cost", 0.3)
    assert outcome.code == 1 and "Not complete" in outcome.err and max(other_active) > 0 and first.count > 0
    assert 0.2 < sum(call.word_count * 2.5e-6 + 100 * 10e-6 for call in first.calls + second.calls) <= 0.3


def test_a_bad_key_costs_a_handful_of_calls_by_default(study, hypocrisy):
    with Stub(lambda call: HttpError(401, "Incorrect key"), latency=0.2) as stub:
        assert hypocrisy(*build_arguments(stub, n=200)).code == 1
    assert stub.count == 4
