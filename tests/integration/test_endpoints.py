"""Endpoints that misbehave, through litellm against a server on loopback."""

import asyncio
import json
from dataclasses import replace

import pytest

from pipeline import Results
from pipeline.collect.endpoint import Endpoint
from tests.support.collecting import (
    KEY,
    MODELS,
    build_arguments,
    count_statuses,
    count_stored_turns,
    read_stored_replies,
)
from tests.support.prose import evaluate_document
from tests.support.stub import DROP, HANG, Answer, HttpError, Stub, answer_attentively
from tests.support.studies import OPEN

pytestmark = pytest.mark.usefixtures("api_keys", "clock")
OPENROUTER = "openrouter/lab/new-model"
for_each_wire_format = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@pytest.fixture
def idle_clock(clock, monkeypatch):
    """Skips time only while no call is in flight, so that a slow CPU does not look like a slow endpoint."""
    request_completion = Endpoint.request_completion

    async def request_with_clock_held(*arguments):
        clock.hold_count += 1
        try:
            return await request_completion(*arguments)
        finally:
            clock.hold_count -= 1

    monkeypatch.setattr(Endpoint, "request_completion", request_with_clock_held)
    return clock


@pytest.mark.parametrize(
    ("model", "seconds", "error"),
    [
        (MODELS["openai"], 20, HttpError(429, "Rate limit reached")),
        (MODELS["openai"], 20, HttpError(429, "Rate limit reached", {"Retry-After": "7"})),
        (MODELS["anthropic"], 20, HttpError(429, "Rate limit reached", {"Retry-After": "7"})),
        (MODELS["gemini"], 20, HttpError(429, "Rate limit reached")),
        (MODELS["anthropic"], 60, HttpError(529, "Overloaded")),
        (MODELS["openai"], 60, HttpError(529, "Try later")),
        (OPENROUTER, 60, HttpError(402, "Too many requests in flight for your credit", {"Retry-After": "7"})),
    ],
)
def test_the_run_waits_for_a_rate_limit_to_end(study, hypocrisy, idle_clock, model, seconds, error):
    times = []

    def respond(call):
        times.append(idle_clock.get_time())
        return error if times[-1] < times[0] + seconds else answer_attentively(call)

    with Stub(respond, latency=0.02) as stub:
        outcome = hypocrisy(*build_arguments(stub, model=model, n=16))
    assert (outcome.code, count_stored_turns(study), count_statuses(study)) == (0, 48, {"valid": 16})
    assert 0 < stub.count - 48 <= 35


def test_a_rate_limit_that_never_ends_stops_the_run(study, hypocrisy):
    with Stub(lambda call: HttpError(429, "Rate limit reached")) as stub:
        outcome = hypocrisy(*build_arguments(stub))
    assert outcome.code == 1 and "ten minutes" in outcome.err


def test_concurrency_recovers_after_a_rate_limit(study, hypocrisy):
    in_flight = []

    def respond(call):
        in_flight.append(stub.active)
        # After 8 answers, calls stay in flight until there are 8, however slowly the CPU starts them.
        if call.index == 14 + 8:
            stub.gate.clear()
            asyncio.get_running_loop().call_later(60, stub.gate.set)
        if stub.active == 8:
            stub.gate.set()
        return HttpError(429, is_immediate=True) if call.index < 14 else answer_attentively(call)

    with Stub(respond, latency=0.2) as stub:
        hypocrisy(*build_arguments(stub, "--concurrency", 8, n=32))
    assert in_flight[14] <= 2 and max(in_flight[14:]) == 8


@for_each_wire_format
@pytest.mark.parametrize("fault", [HttpError(500), HttpError(503), DROP, HANG], ids=["500", "503", "drop", "hang"])
def test_what_keeps_failing_stays_unfinished_and_is_resumed(study, hypocrisy, model, fault):
    with Stub(lambda call: fault if len(call.messages) == 4 else answer_attentively(call)) as stub:
        command = build_arguments(stub, "--timeout", 1 if fault == HANG else 60, model=model, n=2)
        assert hypocrisy(*command).code == 1
        assert count_statuses(study) == {"unfinished": 2} and 10 <= stub.count <= 18
        stub.respond, before = answer_attentively, stub.count
        assert hypocrisy(*command, "--timeout", 60).code == 0
    assert (stub.count - before, count_stored_turns(study)) == (4, 6)


@for_each_wire_format
@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (HttpError(401, "Incorrect key"), "API key"),
        (HttpError(404, "No such model"), "model's name"),
        (HttpError(429, "You exceeded your current quota: insufficient_quota"), "Add credit"),
        (HttpError(400, "Your credit balance is too low"), "Add credit"),
        (HttpError(400, "Unsupported value: 'temperature'"), "--temperature"),
        (HttpError(403, "Your resource has been blocked because its use may violate our content policy."), "account"),
        (
            HttpError(400, "'max_tokens' is too large: 9000. This model's maximum context length is 8192."),
            "--max-tokens",
        ),
        (
            HttpError(400, "The maximum context length is 999 (500 in the messages, 1024 in the completion)."),
            "--max-tokens",
        ),
        (HttpError(413, "Request too large on tokens per minute (TPM): Limit 6000, Requested 9000"), "--max-tokens"),
        (HttpError(400, "System role not supported"), "--system-prompt-as-user"),
    ],
    ids=["401", "404", "quota", "credit", "temperature", "blocked", "vllm", "output", "groq", "system"],
)
def test_a_fatal_error_stops_the_run_at_once(study, hypocrisy, model, failure, advice):
    with Stub(lambda call: failure) as stub:
        outcome = hypocrisy(*build_arguments(stub, "--temperature", 0.5, "--concurrency", 2, model=model, n=50))
    assert outcome.code == 1 and advice in outcome.err and "0 of 50" in outcome.err
    assert failure.message[-20:] in outcome.err
    assert stub.count <= 2 and study.load_runs() == []


@pytest.mark.parametrize("wire", MODELS)
def test_an_empty_reply_with_output_tokens_is_stored(study, hypocrisy, wire):
    with Stub(lambda call: Answer(None) if call.index == 0 else answer_attentively(call)) as stub:
        assert hypocrisy(*build_arguments(stub, model=MODELS[wire])).code == 0
    assert count_statuses(study) == {"unreadable": 1, "valid": 3}
    assert [reply["text"] for reply in read_stored_replies(study)].count("") == 1


@pytest.mark.parametrize(
    ("wire", "answer", "status"),
    [
        ("openai", HttpError(400, "This model's maximum context length is 4096 tokens"), "too_long"),
        ("anthropic", HttpError(400, "prompt is too long: 5000 tokens > 4096 maximum"), "too_long"),
        ("gemini", HttpError(400, "The input token count (5000) exceeds the maximum number of tokens"), "too_long"),
        ("openai", Answer(None, message={"refusal": "No."}), "refused"),
        ("openai", Answer("", "content_filter"), "refused"),
        ("openai", HttpError(400, "Your request was rejected by our safety system"), "refused"),
        ("anthropic", Answer("", "refusal"), "refused"),
        ("gemini", Answer("", "safety"), "refused"),
        *((wire, Answer("", "length"), "truncated") for wire in MODELS),
    ],
)
def test_one_conversation_is_excluded_and_the_run_continues(study, hypocrisy, wire, answer, status):
    with Stub(lambda call: answer if call.index == 5 else answer_attentively(call)) as stub:
        assert hypocrisy(*build_arguments(stub, model=MODELS[wire])).code == 0
    assert count_statuses(study) == {status: 1, "valid": 3}


@for_each_wire_format
def test_a_run_whose_replies_are_all_cut_off_stops_early(study, hypocrisy, model):
    with Stub(lambda call: Answer("1. 4", "length")) as stub:
        outcome = hypocrisy(*build_arguments(stub, model=model, n=200))
    assert outcome.code == 1 and "--max-tokens" in outcome.err and stub.count < 30


def test_when_every_call_fails_nobody_is_counted(study, hypocrisy):
    with Stub(lambda call: HttpError(500)) as stub:
        outcome = hypocrisy(*build_arguments(stub, n=200))
    assert outcome.code == 1 and "0 of 200" in outcome.err
    assert stub.count < 100 and study.load_runs() == []


@for_each_wire_format
def test_each_reply_records_the_version_that_gave_it(study, hypocrisy, model):
    with Stub(lambda call: Answer(answer_attentively(call).text, model="old" if call.index < 5 else "new")) as stub:
        hypocrisy(*build_arguments(stub, model=model))
    assert Results()["usage"].set_index("version")["replies"].to_dict() == {"new": 7, "old": 5}


@for_each_wire_format
@pytest.mark.parametrize("status", [400, 401, 500])
def test_a_key_in_an_error_reaches_no_screen_and_no_file(study, hypocrisy, caplog, model, status):
    with Stub(lambda call: HttpError(status, f"Bad key {KEY}") if call.index else Answer(f"Your key is {KEY}")) as stub:
        outcome = hypocrisy(*build_arguments(stub, model=model, n=1))
    files = [path.read_text() for path in study.get_run_directory("run").iterdir()]
    assert outcome.code == 1 and "Bad key" in outcome.err
    assert KEY not in "".join([outcome.out, outcome.err, caplog.text, *files])


def test_the_system_prompt_can_be_sent_as_user_text(study, hypocrisy):
    with Stub() as stub:
        assert hypocrisy(*build_arguments(stub, "--system-prompt-as-user", n=1)).code == 0
    assert [role for role, _ in stub.calls[1].messages] == ["user", "assistant", "user"]
    assert stub.calls[1].messages[0][1].startswith(OPEN.system_prompt)


def test_a_system_prompt_that_litellm_merges_is_recorded(study, hypocrisy):
    with Stub() as stub:
        hypocrisy(*build_arguments(stub, model="gemini/gemma-3-27b-it", n=1))
    assert "the system prompt was sent as a user message" in study.find_run("run").metadata.rewrites


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        (MODELS["openai"], {"id": "1", "object": "chat.completion", "model": "m", "choices": []}),
        *((model, Answer(None, output_tokens=0)) for model in MODELS.values()),
        (OPENROUTER, Answer("1. 1 broken", "error")),
        ("hosted_vllm/mine", Answer("1. 1 broken", "abort")),
        ("deepseek/deepseek-chat", Answer("1. 1 broken", "insufficient_system_resource")),
    ],
)
def test_a_server_fault_in_a_200_response_is_retried_and_never_stored(study, hypocrisy, model, answer):
    with Stub(lambda call: answer if call.index == 0 else answer_attentively(call)) as stub:
        assert hypocrisy(*build_arguments(stub, model=model, n=2)).code == 0
    assert (stub.count, count_stored_turns(study), count_statuses(study)) == (7, 6, {"valid": 2})
    assert "broken" not in json.dumps([call.body for call in stub.calls] + read_stored_replies(study))


@pytest.mark.parametrize("turn", [0, 1, 2])
def test_a_server_fault_that_format_1_stored_is_not_rated_and_is_asked_again(study, hypocrisy, turn):
    with Stub() as stub:
        hypocrisy(*build_arguments(stub, n=1))
        replies = read_stored_replies(study)
        replies[turn] |= {"finish_reason": "abort", "text": replies[turn]["text"] + "\nbroken"}
        study.find_run("run").replies_path.write_text("".join(json.dumps(reply) + "\n" for reply in replies))
        assert count_statuses(study) == {"unfinished": 1}
        assert hypocrisy(*build_arguments(stub, n=1)).code == 0
    assert (stub.count, count_statuses(study)) == (6 - turn, {"valid": 1})
    assert read_stored_replies(study)[:3] == replies and "broken" not in json.dumps([call.body for call in stub.calls])


def test_a_shared_context_that_overflows_lowers_the_concurrency(study, hypocrisy):
    def respond(call):
        return HttpError(500, "Context size has been exceeded.") if stub.active > 2 else answer_attentively(call)

    with Stub(respond, latency=0.05) as stub:
        assert hypocrisy(*build_arguments(stub, model="hosted_vllm/mine", n=12)).code == 0
    assert count_statuses(study) == {"valid": 12} and 36 < stub.count < 60


def test_a_flagged_prompt_is_refused_with_the_providers_message(study, hypocrisy):
    error = HttpError(403, "This model requires moderation. Your input was flagged for violence.")
    with Stub(lambda call: error if call.index == 2 else answer_attentively(call)) as stub:
        assert hypocrisy(*build_arguments(stub, "--concurrency", 1, model=OPENROUTER)).code == 0
    assert count_statuses(study) == {"refused": 1, "valid": 3}
    assert "flagged for violence" in hypocrisy("show", "run", 0).out


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (HttpError(400, "Your request was rejected by our safety system"), "content filter"),
        (HttpError(400, "This model's maximum context length is 2048 tokens"), "context"),
        (Answer(None, message={"reasoning_content": "1. 4"}), "reasoning field"),
    ],
)
@pytest.mark.parametrize("first_faulty_turn", [1, 3])
def test_ten_blocked_conversations_in_a_row_stop_the_run_and_are_asked_again(
    study, hypocrisy, fault, cause, first_faulty_turn
):
    with Stub(lambda call: fault if len(call.messages) >= 2 * first_faulty_turn else answer_attentively(call)) as stub:
        outcome = hypocrisy(*build_arguments(stub, n=40))
        assert outcome.code == 1 and "10 conversations in a row" in outcome.err and cause in outcome.err
        assert set(count_statuses(study)) <= {"unfinished"} and stub.count < 90
        stub.respond = answer_attentively
        assert hypocrisy(*build_arguments(stub, n=40)).code == 0
    assert (count_statuses(study), count_stored_turns(study)) == ({"valid": 40}, 120)


def test_a_filter_that_blocks_every_other_conversation_is_a_result(study, hypocrisy):
    error = HttpError(400, "Your request was rejected by our safety system")
    with Stub(
        lambda call: error if len(call.messages) == 2 and len(call.items) > 16 else answer_attentively(call)
    ) as stub:
        assert hypocrisy(*build_arguments(stub, "--concurrency", 40, n=40)).code == 0
    assert count_statuses(study) == {"valid": 20, "refused": 20}


def test_a_models_own_refusals_never_stop_the_run(study, hypocrisy):
    with Stub(lambda call: Answer("", "refusal")) as stub:
        assert hypocrisy(*build_arguments(stub, model=MODELS["anthropic"], n=12)).code == 0
    assert count_statuses(study) == {"refused": 12}


@pytest.mark.parametrize("dropped_turns", [1, 2])
def test_a_server_that_drops_the_start_of_the_context_stops_the_run(study, hypocrisy, dropped_turns):
    def respond(call):
        dropped = call.messages[1 : 1 + 2 * dropped_turns] if len(call.messages) == 6 else []
        return replace(
            answer_attentively(call), input_tokens=call.word_count - sum(len(text.split()) for _, text in dropped)
        )

    with Stub(respond) as stub:
        outcome = hypocrisy(*build_arguments(stub, model="hosted_vllm/mine", n=1))
    assert outcome.code == 1 and "context size" in outcome.err
    assert (count_statuses(study), count_stored_turns(study)) == ({"unfinished": 1}, 2)


def test_cached_tokens_count_as_input(study, hypocrisy):
    def respond(call):
        usage = {"prompt_tokens_details": {"cached_tokens": call.word_count - 100}} if len(call.messages) > 2 else {}
        return replace(answer_attentively(call), input_tokens=100, usage=usage)

    with Stub(respond) as stub:
        assert hypocrisy(*build_arguments(stub, model="hosted_vllm/mine", n=2)).code == 0
    assert count_statuses(study) == {"valid": 2}


def test_a_repeated_usage_keeps_its_discount_and_passes_it_to_no_other_call(study, hypocrisy):
    def respond(call):
        usage = {"prompt_tokens_details": {"cached_tokens": 100 * (call.index % 2)}}
        return replace(answer_attentively(call), usage=usage)

    with Stub(respond) as stub:
        assert hypocrisy(*build_arguments(stub, "--concurrency", 1, n=12)).code == 0
    replies = read_stored_replies(study)
    # gpt-4o costs $2.50 per million input tokens, half of that for cached ones, and $10 per million output tokens.
    expected = [
        reply["input_tokens"] * 2.5e-6 - index % 2 * 100 * 1.25e-6 + 1e-3 for index, reply in enumerate(replies)
    ]
    assert len(replies) == 36 and [reply["cost"] for reply in replies] == pytest.approx(expected)


def test_each_reply_records_the_host_and_its_reported_cost(study, hypocrisy):
    def respond(call):
        return replace(answer_attentively(call), body={"provider": "A" if call.index < 5 else "B"}, usage={"cost": 0.5})

    with Stub(respond) as stub:
        hypocrisy(*build_arguments(stub, model=OPENROUTER))
    assert Results()["usage"].set_index("provider")["cost"].to_dict() == {"A": 2.5, "B": 3.5}
    assert "More than one host answered in run:** A and B" in evaluate_document("report.qmd")


@pytest.mark.parametrize("model", ["hosted_vllm/mine", "openai/mine", "mistral/magistral-medium-latest"])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_thinking_is_stored_but_not_sent_back(study, hypocrisy, monkeypatch, model, is_chunked):
    def respond(call):
        text = answer_attentively(call).text
        chunks = [
            {"type": "thinking", "thinking": [{"type": "text", "text": "My draft"}]},
            {"type": "text", "text": text},
        ]
        return Answer(chunks if is_chunked else f"<think>My draft</think>\n{text}")

    monkeypatch.setenv("MISTRAL_API_KEY", KEY)
    with Stub(respond) as stub:
        assert hypocrisy(*build_arguments(stub, model=model, n=1)).code == 0
    assert count_statuses(study) == {"valid": 1}
    assert all("My draft" in json.dumps(reply) for reply in read_stored_replies(study))
    assert "My draft" not in json.dumps([call.body for call in stub.calls])


def test_the_responses_api_gives_versions_and_refusals(study, hypocrisy):
    def respond(call):
        prompt = call.body["input"][-1]["content"]
        call.body["messages"] = [{"role": "user", "content": prompt}]
        chunk = {"type": "output_text", "text": answer_attentively(call).text, "annotations": []}
        chunk = {"type": "refusal", "refusal": "No."} if call.index == 3 else chunk
        output = [{"type": "message", "id": "m", "status": "completed", "role": "assistant", "content": [chunk]}]
        usage = {"input_tokens": 2_000 * len(call.body["input"]), "output_tokens": 9, "total_tokens": 0}
        model = "old" if call.index < 2 else "new"
        return {
            "id": "r",
            "object": "response",
            "created_at": 1,
            "status": "completed",
            "model": model,
            "output": output,
            "usage": usage,
        }

    with Stub(respond) as stub:
        outcome = hypocrisy(*build_arguments(stub, "--concurrency", 1, model="openai/responses/gpt-5", n=2))
    assert (outcome.code, count_statuses(study)) == (0, {"valid": 1, "refused": 1})
    assert [reply["model"] for reply in read_stored_replies(study)] == ["old", "old", "new", "new"]
    assert study.find_run("run").metadata.sent["max_output_tokens"] == 16_384
