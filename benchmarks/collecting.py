"""`hypocrisy collect` on stub endpoints: beside inspect-ai, and beside what the server allows."""

import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.environments import ensure_inspect
from benchmarks.measuring import Cost, measure_alternately, measure_command, print_ratio
from benchmarks.studies import create_benchmark_study
from pipeline.collect.protocol import Protocol
from pipeline.storage.runs import Settings, get_planned_condition
from tests.support.collecting import KEYS, MODELS, build_arguments
from tests.support.stub import Answer, Call, HttpError, Stub, answer_attentively
from tests.support.studies import COMMAND, OPEN

TURNS = len(OPEN.parts)
CreateStub = Callable[[], Stub]


def _measure_collect(
    directory: Path,
    create_stub: CreateStub,
    n: int,
    *options: object,
    model: str = MODELS["openai"],
    form: str = "open",
) -> Cost:
    """The command fails, and so does this, unless every conversation finishes."""
    with create_stub() as stub:
        command = [*COMMAND, *build_arguments(stub, *options, model=model, n=n, form=form)]
        cost = measure_command(command, create_benchmark_study(directory / "study"), os.environ | KEYS)
    assert stub.answered_count == TURNS * n
    return cost


def _measure_plan(directory: Path, create_stub: CreateStub, endpoint_count: int) -> Cost:
    study = create_benchmark_study(directory / "study")
    with ExitStack() as stack:
        stubs = [stack.enter_context(create_stub()) for _ in range(endpoint_count)]
        runs = [{"model": MODELS["openai"], "name": stub.url, "form": "open", "api_base": stub.url} for stub in stubs]
        (study / "models.yml").write_text(json.dumps({"runs": runs}), encoding="utf-8")
        return measure_command([*COMMAND, "collect", "--max-cost", 100], study, os.environ | KEYS)


def _measure_inspect(directory: Path, create_stub: CreateStub, n: int, *options: object) -> Cost:
    protocol, prompts_path = Protocol(OPEN, Settings(seed=0)), directory / "prompts.json"
    prompts = [
        [OPEN.build_prompt(protocol.get_item_order(i, part)) for part in OPEN.get_turns(get_planned_condition(i))]
        for i in range(n)
    ]
    prompts_path.write_text(json.dumps([[OPEN.system_prompt, *turns] for turns in prompts]), encoding="utf-8")
    task = Path(shutil.copy(Path(__file__).with_name("inspect_survey.py"), directory))
    with create_stub() as stub:
        model = f"--model {MODELS['openai']} -M responses_api=false --model-base-url {stub.url} --display none"
        command = [ensure_inspect(), "eval", task.name, "-T", f"prompts={prompts_path}", *model.split(), *options]
        cost = measure_command(command, directory, os.environ | KEYS)
    assert stub.count == TURNS * n
    return cost


def _create_rate_limited_stub(per_second: float, latency: float) -> Stub:
    """A token bucket that holds one second of calls."""
    tokens, last_time = per_second, time.monotonic()

    def respond(call: Call) -> Answer | HttpError:
        nonlocal tokens, last_time
        tokens, last_time = min(per_second, tokens + per_second * (time.monotonic() - last_time)), time.monotonic()
        if tokens < 1:
            return HttpError(429, "Rate limit reached", is_immediate=True)
        tokens -= 1
        return answer_attentively(call)

    return Stub(respond, latency, keep_calls=False)


def run_benchmarks(directory: Path, repeats: int) -> None:
    ensure_inspect()
    slow, fast = partial(Stub, latency=5, keep_calls=False), partial(Stub, keep_calls=False)
    ours, theirs, plan = measure_alternately(
        {
            "defaults, 200 conversations at 5 s a call": partial(_measure_collect, directory, slow, 200),
            "the same with inspect-ai": partial(_measure_inspect, directory, slow, 200),
            "six such runs on six endpoints": partial(_measure_plan, directory, slow, 6),
        },
        repeats,
    )
    print_ratio("speed against inspect-ai", theirs.seconds / ours.seconds, "2 or more")
    print_ratio("time for six endpoints against one", plan.seconds / ours.seconds, "1.3 or less")

    limited, queued = measure_alternately(
        {
            "defaults, 200 at 5 s a call and 8 calls a second": partial(
                _measure_collect, directory, partial(_create_rate_limited_stub, 8, 5), 200
            ),
            "defaults, 200 at 0.5 s a call in 4 slots": partial(
                _measure_collect, directory, partial(Stub, latency=0.5, keep_calls=False, slots=4), 200
            ),
        },
        repeats,
    )
    print_ratio("time against what the rate limit allows", limited.seconds / (TURNS * 200 / 8 + 5), "1.2 or less")
    print_ratio("time against what the slots allow", queued.seconds / (TURNS * 200 * 0.5 / 4), "1.2 or less")

    options = ("--concurrency", 50, "--max-cost", "inf")
    priced, unpriced, original, theirs = measure_alternately(
        {
            "1,000 at no latency, a priced model": partial(_measure_collect, directory, fast, 1_000, *options),
            "the same, a self-hosted model": partial(
                _measure_collect, directory, fast, 1_000, *options, model="hosted_vllm/stub"
            ),
            "the same, priced, on the original form": partial(
                _measure_collect, directory, fast, 1_000, *options, form="original"
            ),
            "the same with inspect-ai": partial(_measure_inspect, directory, fast, 1_000, "--max-connections", 50),
        },
        repeats,
    )
    print_ratio("speed against inspect-ai, priced", theirs.seconds / priced.seconds, "2 or more")
    print_ratio("speed against inspect-ai, self-hosted", theirs.seconds / unpriced.seconds, "2 or more")
    print_ratio("time on the original form, whose quotations are masked", original.seconds / priced.seconds, "about 1")
    measure_large = partial(_measure_collect, directory, fast, 10_000, *options, model="hosted_vllm/stub")
    [large] = measure_alternately({"10,000, a self-hosted model": measure_large}, 1)
    print_ratio("memory from 1,000 to 10,000 conversations", large.megabytes / unpriced.megabytes, "about 1")
