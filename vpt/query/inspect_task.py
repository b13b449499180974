"""Our trials as Inspect AI tasks: `inspect eval vpt/rotating`, `vpt/director`, `vpt/avatar` and `vpt/own`.

The prompts, the end of the loop and the scoring are those of `vpt run`. `vpt import` reads the logs.
"""

import json
from collections.abc import Callable
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import (
    ChatMessage,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    ContentImage,
    ContentReasoning,
    ContentText,
    GenerateConfig,
    ModelOutput,
    get_model,
)
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolInfo, ToolParam, ToolParams

from vpt import __version__, tasks
from vpt.errors import VptError, require_choice
from vpt.query.openai_format import Turn, data_url
from vpt.query.tool_loop import step
from vpt.results.importers.inspect_logs import ENDINGS, KEPT_REPLY, fault_of
from vpt.results.importers.stored import trial_in
from vpt.results.reply import Reply
from vpt.results.run import Run
from vpt.results.scoring import score
from vpt.results.store import Pending
from vpt.tasks import variants
from vpt.tasks.prompts import changed_in_use, load_prompts
from vpt.tasks.trial import Trial, TrialId, variant_name

Names = str | list[str] | None


@task
def own(
    file: str,
    preset: str = "quick",
    seed: int = 0,
    limit: int | None = None,
    protocol: str | None = None,
    sets: Names = None,
    question: Names = None,
    variant: variants.Given = None,
    task_version: int | None = None,
) -> Task:
    """The task that a Python file declares."""
    name = tasks.load(file).name
    keys = tasks.select(
        name, preset, seed, limit, sets, questions=question, variant=variant, version=task_version
    )
    return _task(keys, preset, protocol, None)


def _built_in(name: str) -> Callable[..., Task]:
    @task(name=name)
    def built_in(
        preset: str = "quick",
        seed: int = 0,
        limit: int | None = None,
        protocol: str | None = None,
        prompts: str | None = None,
        sets: Names = None,
        question: Names = None,
        variant: variants.Given = None,
        task_version: int | None = None,
    ) -> Task:
        keys = tasks.select(
            name, preset, seed, limit, sets, questions=question, variant=variant, version=task_version
        )
        return _task(keys, preset, protocol, prompts)

    return built_in


rotating, director, avatar = map(_built_in, tasks.TASKS)


def _task(keys: list[TrialId], preset: str, protocol: str | None, file: str | None) -> Task:
    name, variant = keys[0].task, keys[0].variant
    declared, prompts = tasks.get(name, keys[0].version), load_prompts(file)
    protocol = protocol or declared.protocol
    require_choice("protocol", protocol, ("tools", "direct"))
    trials = (tasks.make_trial(key, prompts) for key in keys)
    loop = {part: prompts[f"loop.{part}"] for part in ("system", "think", "submit", "noted", "proceed")}
    settings = {
        "protocol": protocol,
        "prompts": changed_in_use(prompts, name, protocol, variant),
        "variant": variant_name(variant),
    }
    return Task(
        dataset=MemoryDataset([_sample(trial) for trial in trials], name=f"{name}-{preset}"),
        solver=ask(protocol, loop),
        scorer=careful(),
        config=GenerateConfig.model_validate(declared.sampling),
        version=declared.version,
        # Inspect's default ends the eval at one failed call. With no bound, a bad key would never end it.
        fail_on_error=float(min(len(keys), max(8, len(keys) // 2))),
        metadata={
            "vpt_version": __version__,
            "vpt": {setting: value for setting, value in settings.items() if value},
        },
    )


def _sample(trial: Trial) -> Sample:
    """It holds the whole trial, so that any release can read the log. The picture is drawn when asked."""
    row = {name: value for name, value in trial.row().items() if name not in trial.conditions}
    metadata = {"set": trial.set, "question": trial.question, **trial.conditions}
    metadata["vpt"] = row | {"conditions": json.dumps(trial.conditions)}
    return Sample(id=trial.trial_id, input=trial.prompt, target=trial.target, metadata=metadata)


@solver
def ask(protocol: str, loop: dict[str, str]) -> Solver:
    """One plain question, or the think/submit loop, which is bounded and keeps a plain-text answer."""
    tools = [
        ToolInfo(
            name=name,
            description=loop[name],
            parameters=ToolParams(
                properties={argument: ToolParam(type="string", description=f"Your {argument}.")},
                required=[argument],
            ),
        )
        for name, argument in (("think", "thought"), ("submit", "answer"))
        if protocol == "tools"
    ]

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        trial = trial_in(state.metadata["vpt"])
        state.messages = _opening(trial, loop["system"] if tools else "")
        run, is_ollama = (
            Run(str(state.model), "measured", {"protocol": protocol}),
            state.model.api == "ollama",
        )
        pending = Pending(run, trial, [], get_model().config.max_tokens)
        while True:
            state.output = await get_model().generate(state.messages, tools)
            if fault := fault_of(state.output.stop_reason, state.output.usage is not None):
                raise VptError(f"{fault}: {state.output.completion[:400]!r}. The sample is not scored.")
            turn = _turn(state.output) | Turn(ollama=is_ollama)
            pending, reply, stop = step(pending, turn, may_trim=is_ollama)
            if stop or (reply and reply.text is None):
                raise stop or VptError(f"{reply and reply.error} The sample is not scored.")
            state.messages.append(state.output.message)
            if reply:
                state.output.completion = reply.text or ""
                state.store.set("vpt", {name: getattr(reply, name) for name in KEPT_REPLY})
                return state
            for call in state.output.message.tool_calls or []:
                said = loop["noted" if call.function == "think" else "proceed"]
                state.messages.append(
                    ChatMessageTool(content=said, tool_call_id=call.id, function=call.function)
                )
            if not state.output.message.tool_calls:
                state.messages.append(ChatMessageUser(content=loop["proceed"]))

    return solve


@scorer(metrics=[accuracy(), stderr()])
def careful() -> Scorer:
    """By `parse_answer`. A trial that one of Inspect's limits stopped has no reply, and gets no score."""

    async def judge(state: TaskState, target: Target) -> Score | None:
        if (kept := state.store.get("vpt")) is None:
            return None
        trial = trial_in(state.metadata["vpt"])
        answer, status, _ = score(Reply(**kept), trial.options, prompt=trial.prompt)
        return Score(value=CORRECT if answer == target.text else INCORRECT, answer=answer, explanation=status)

    return judge


def _opening(trial: Trial, loop_system: str) -> list[ChatMessage]:
    content: list[Any] = [ContentText(text=trial.prompt)]
    if picture := tasks.picture(trial):
        content.append(ContentImage(image=data_url(picture)))
    system = "\n\n".join(filter(None, [trial.system, loop_system]))
    return [*([ChatMessageSystem(content=system)] if system else []), ChatMessageUser(content=content)]


def _turn(output: ModelOutput) -> Turn:
    message = output.message
    parts = [] if isinstance(message.content, str) else message.content
    thoughts = [p.summary if p.redacted else p.reasoning for p in parts if isinstance(p, ContentReasoning)]
    refused = any(isinstance(part, ContentText) and part.refusal for part in parts)
    usage = output.usage
    cached = (usage.input_tokens_cache_read or 0) if usage else 0
    return Turn(
        usage=[usage.input_tokens + cached, cached, usage.output_tokens] if usage else None,
        text=message.text,
        reasoning="\n".join(filter(None, thoughts)),
        calls=[
            {"name": call.function, "arguments": json.dumps(call.arguments)}
            for call in message.tool_calls or []
        ],
        ending="refused" if refused else ENDINGS.get(output.stop_reason, ""),
    )
