"""Teach a small language model noughts and crosses, and test it on positions that it never saw.

A supervised warm start comes first, and then TRL's GRPO.
It needs `pip install -e ".[trl]"`, and downloads the model, of 270 MB, on its first run.
"""

import argparse
import functools
import random
import tempfile

import numpy as np
import torch
from datasets import Dataset
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
    set_seed,
)
from trl import GRPOConfig, GRPOTrainer

import sparring

TRAINED_LAYERS, QUESTIONS_PER_STEP, REPLIES_PER_QUESTION = 10, 16, 4
CELLS = np.arange(9).reshape(3, 3)
LINES = np.vstack([CELLS, CELLS.T, CELLS.diagonal(), CELLS[::-1].diagonal()])


class Crosses(sparring.CompiledRules):
    """Noughts and crosses. A board has a row of nine cells for the marks of each player."""

    action_count, observation_shape = 9, (2, 9)

    def start(self):
        return np.zeros((2, 9), np.int8)

    def is_legal(self, board, player, action):
        return board[0, action] == board[1, action] == 0

    def play(self, board, player, action):
        board[player, action] = 1
        return 1 - player

    def result(self, board, player):
        for a, b, c in LINES:
            if board[1 - player, a] and board[1 - player, b] and board[1 - player, c]:
                return -1
        return 0

    def is_over(self, board, player):
        return self.result(board, player) != 0 or board.sum() == 9

    def observe(self, board, player, out):
        for cell in range(9):
            out[0, cell], out[1, cell] = board[player, cell], board[1 - player, cell]

    def symmetries(self, observations, policies):
        """With these, no test question is a training question turned or mirrored."""
        turned = [np.rot90(each, turns).ravel() for each in (CELLS, CELLS.T) for turns in range(4)]
        return [(observations[:, :, cells], policies[:, cells]) for cells in turned[1:]]

    def text(self, board, player):
        """Time goes with the count of tokens, so this only lists cells. X is always to move."""
        own, other = ("".join(map(str, board[each].nonzero()[0])) for each in (player, 1 - player))
        return f"X{own} O{other}"


sparring.register_game("crosses", Crosses)


def every_question(split):
    rows = sparring.questions("crosses", 4000, split=split, template="{board}:")
    return list({row["position"]: row for row in rows}.values())


def legal_moves(row):
    return [str(cell) for cell, value in enumerate(row["values"]) if value is not None]


def best_shortcut(rows):
    """Count the right answers of the best of all the rules "take the first free cell of a list"."""

    @functools.cache
    def right_after(taken):
        left = [row for row in rows if taken.isdisjoint(legal_moves(row))]
        cells = {cell for row in left for cell in legal_moves(row)}
        counts = (
            sum(it in row["best"] for row in left) + right_after(taken | {it}) for it in cells
        )
        return max(counts, default=0)

    return right_after(frozenset())


def next_token_log_chances(model, tokenizer, rows):
    prompts = tokenizer([row["prompt"] for row in rows], padding=True, return_tensors="pt")
    return model(**prompts.to(model.device), logits_to_keep=1).logits[:, -1].log_softmax(1).cpu()


def best_tokens(tokenizer, rows):
    """A mask of each question's best moves, over the whole vocabulary."""
    mask = torch.zeros(len(rows), len(tokenizer))
    for line, row in zip(mask, rows, strict=True):
        line[tokenizer.convert_tokens_to_ids(row["best"])] = 1
    return mask


@torch.no_grad()
def report(when, model, tokenizer, rows):
    chances, best = (
        next_token_log_chances(model, tokenizer, rows).exp(),
        best_tokens(tokenizer, rows),
    )
    likeliest = best.gather(1, chances.argmax(dim=1, keepdim=True)).mean()
    sampled = (best * chances).sum(dim=1).mean()
    print(f"{when}: its likeliest reply is best in {likeliest:.1%}, a sampled one in {sampled:.1%}")


def warm_start(model, tokenizer, rows, steps):
    """Supervised learning of the best moves. Untrained, it seldom even names a legal one."""
    optimiser = torch.optim.Adam(model.parameters(), lr=4e-4, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, steps // 10, steps)
    for _ in range(steps):
        best = best_tokens(tokenizer, batch := random.sample(rows, 32))
        targets = best / best.sum(dim=1, keepdim=True)
        (-(targets * next_token_log_chances(model, tokenizer, batch)).sum(dim=1).mean()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--warm-steps", type=int, default=150)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--questions", type=int, help="how many to test on; by default all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", metavar="FOLDER", help="where to keep the trained model")
    options = parser.parse_args()
    set_seed(options.seed)

    train, test = every_question("train"), every_question("test")[: options.questions]
    print(f"{len(train)} questions to train on, and {len(test)} to test on")
    chance = np.mean([len(row["best"]) / len(legal_moves(row)) for row in test])
    print(f"A random legal move is best in {chance:.1%}")
    print(f"The best shortcut is best in {best_shortcut(test) / len(test):.1%}")

    tokenizer = AutoTokenizer.from_pretrained(options.model, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    model.requires_grad_(False).model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    report("Untrained", model, tokenizer, test)
    warm_start(model, tokenizer, train, options.warm_steps)
    report("After the warm start", model, tokenizer, test)

    with tempfile.TemporaryDirectory() as scratch:
        config = GRPOConfig(
            scratch,
            max_steps=options.steps,
            seed=options.seed,
            num_generations=REPLIES_PER_QUESTION,
            per_device_train_batch_size=REPLIES_PER_QUESTION * QUESTIONS_PER_STEP,
            max_completion_length=1,
            learning_rate=4e-5,
            warmup_steps=10,
            scale_rewards="none",
            use_cpu=model.device.type == "cpu",
            bf16=False,
            activation_checkpointing=False,
            save_strategy="no",
        )
        trainer = GRPOTrainer(
            model,
            reward_funcs=sparring.move_reward,
            train_dataset=Dataset.from_list(train),
            processing_class=tokenizer,
            args=config,
        )
        trainer.train()
    report("After GRPO", model, tokenizer, test)
    if options.save:
        trainer.save_model(options.save)


if __name__ == "__main__":
    main()
