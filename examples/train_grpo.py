"""Teach a small language model Race to 21 with TRL's GRPO, on a processor.

It needs `pip install -e ".[trl]"`, and downloads the model, of 270 MB, on its first run.
"""

import argparse
import tempfile

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from trl import GRPOConfig, GRPOTrainer

import sparring

TRAINED_LAYERS = 6


def every_question(goal):
    """One for each sum at which one move wins and the other loses."""
    # Time goes with the count of tokens, so the prompt is short and the reply is the one digit
    # after "16+". The model learns fastest when the sum comes last.
    template = f"Race to {goal}. Add 1 or 2: {{position}}+"
    rows = sparring.questions(f"race-to-21:goal={goal}", goal, template=template)
    return list({row["position"]: row for row in rows}.values())


def optimal_rate(replies, rows):
    columns = Dataset.from_list(rows).to_dict()
    best = sparring.move_reward(completions=replies, **columns).count(1)
    return f"{best / len(rows):.0%} ({best} of {len(rows)})"


def report(when, model, tokenizer, goals):
    for goal in goals:
        rows = every_question(goal)
        prompts = tokenizer([row["prompt"] for row in rows], padding=True, return_tensors="pt")
        tokens = model.generate(**prompts, max_new_tokens=1, do_sample=False)
        rate = optimal_rate(tokenizer.batch_decode(tokens[:, -1:]), rows)
        always = ", ".join(f"always {n}: {optimal_rate([n] * len(rows), rows)}" for n in "12")
        print(f"Goal {goal}, {when}: optimal rate {rate}; {always}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--goal", type=int, default=21, help="the goal to train on")
    parser.add_argument("--unseen-goals", type=int, nargs="*", default=[20, 22, 30])
    parser.add_argument("--bf16", action="store_true", help="faster, if the processor has it")
    parser.add_argument("--save", metavar="FOLDER", help="where to keep the trained model")
    options = parser.parse_args()
    set_seed(options.seed)

    tokenizer = AutoTokenizer.from_pretrained(options.model, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    model.requires_grad_(False)
    model.model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    goals = [options.goal, *options.unseen_goals]
    report("before", model, tokenizer, goals)

    rows = every_question(options.goal)
    with tempfile.TemporaryDirectory() as scratch:
        config = GRPOConfig(
            scratch,
            max_steps=options.steps,
            seed=options.seed,
            # Every step sees every sum, or the model drifts to one answer for them all.
            num_generations=4,
            per_device_train_batch_size=4 * len(rows),
            max_completion_length=1,
            learning_rate=2.5e-4,
            adam_beta1=0.6,
            warmup_steps=5,
            # A group that is all wrong teaches nothing, so keep both moves in play. A steady
            # bonus is too weak or makes it write noise, so it acts only while the entropy is low.
            use_adaptive_entropy=True,
            entropy_target=0.4,
            entropy_coef=0.15,
            entropy_coef_min=0.15,
            entropy_coef_max=0.3,
            entropy_coef_delta=0.02,
            scale_rewards="none",
            use_cpu=True,
            bf16=options.bf16,
            activation_checkpointing=False,
            save_strategy="no",
        )
        trainer = GRPOTrainer(
            model,
            reward_funcs=sparring.move_reward,
            train_dataset=Dataset.from_list(rows),
            processing_class=tokenizer,
            args=config,
        )
        trainer.train()
    report("after", model, tokenizer, goals)
    if options.save:
        trainer.save_model(options.save)


if __name__ == "__main__":
    main()
