"""The examples for verifiers and verl, in those libraries, which pin older ones."""

import asyncio
import json
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sparring
from helpers import ROOT
from models import first_listed, serving

pytestmark = pytest.mark.pinned
CUT_OFF, FAILING = "length", "error"


def streamed(prompt, ending):
    delta = {"role": "assistant", "content": first_listed(prompt)}
    choice = {"index": 0, "delta": delta, "finish_reason": ending}
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    body = f"data: {json.dumps(chunk | {'choices': [choice]})}\n\ndata: [DONE]\n\n"
    return (400, "No.") if ending == FAILING else (200, body, {"Content-Type": "text/event-stream"})


def evaluated(which, folder, endings):
    """Run one of the manual's two commands on a task for each ending, and return their rewards."""
    pytest.importorskip("verifiers")
    page = (ROOT / "docs/whole-games.md").read_text().replace("\\\n", "")
    command = re.findall(r"(?m)^vf-eval .*", page)[which].replace("$SERVER", "")
    with serving() as server:
        server.respond = lambda number, prompt: streamed(
            prompt, endings[min(number, len(endings) - 1)]
        )
        flags = f"--no-push --no-rich -m m --client.base-url {server.url} -c 1 -o {folder}"
        flags += " --client.api-key-var NO_KEY"
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT / "examples")}
        words = [*shlex.split(f"{command} {flags}"), "-n", str(len(endings))]
        run = subprocess.run(words, env=variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    (traces,) = folder.glob("*/traces.jsonl")
    episodes = map(json.loads, traces.read_text().splitlines())
    return [it["traces"][0].get("rewards", {}).get("sparring", {}).get("score") for it in episodes]


def test_verifiers_pays_for_a_whole_answer_and_never_scores_a_failure(tmp_path):
    row = sparring.questions("reversegam-6x6", 100, split="test")[0]
    columns = {name: [value] for name, value in row.items()}
    (reward,) = sparring.move_reward([first_listed(row["prompt"])], **columns)
    assert evaluated(0, tmp_path, ["stop", CUT_OFF, FAILING]) == [reward, -1, None]


def test_verifiers_plays_a_whole_game(tmp_path):
    env = sparring.make_text("reversegam-6x6", empties=8, teacher_depth=8, reward="regret")
    (prompt, _), rewards, is_over = env.reset(seed=0), [], False
    while not is_over:
        prompt, reward, is_over, _, _ = env.step(first_listed(prompt))
        rewards.append(reward)
    assert (len(rewards) > 1, sum(rewards) < 0) == (True, True)
    assert evaluated(1, tmp_path, ["stop"]) == [pytest.approx(sum(rewards))]


def test_verl_reads_the_questions_and_pays_by_the_scorer(monkeypatch, tmp_path):
    verl = pytest.importorskip("verl")
    import torch
    from omegaconf import OmegaConf
    from transformers import AutoTokenizer
    from verl.experimental.reward_loop.reward_manager.naive import NaiveRewardManager
    from verl.trainer.ppo.reward import get_custom_reward_fn
    from verl.utils.dataset.rl_dataset import RLHFDataset

    monkeypatch.chdir(tmp_path)
    runpy.run_path(example := str(ROOT / "examples/verl_reward.py"), run_name="__main__")
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    data = OmegaConf.create({"cache_dir": str(tmp_path), "filter_overlong_prompts": False})
    item = RLHFDataset("test.parquet", tokenizer, data)[0]
    row = sparring.questions("reversegam-4x4", 500, split="test", conversational=True)[0]
    assert item["raw_prompt"] == row["prompt"]
    scorer = {"custom_reward_function": {"path": example, "name": "compute_score"}}
    config = OmegaConf.create({"reward": scorer})

    async def paid(reply):
        tokens = torch.tensor([tokenizer.encode(reply + tokenizer.eos_token)])
        batch = verl.DataProto.from_dict(
            {"responses": tokens, "attention_mask": torch.ones_like(tokens)},
            {name: np.array([item[name]], object) for name in ("data_source", "reward_model")},
        )
        manager = NaiveRewardManager(config, tokenizer, get_custom_reward_fn(config))
        return (await manager.run_single(batch))["reward_score"]

    replies = f"<answer>{row['best'][0]}</answer>", "<answer>b2</answer>", "Hmm."
    assert [asyncio.run(paid(each)) for each in replies] == [1, -1, -1]
