"""Sparring's questions for verl. Run this file to write them, and give it to verl as the scorer."""

import json

import sparring


def compute_score(data_source, solution_str, ground_truth, **_):
    values = json.loads(ground_truth)
    return sparring.move_reward([solution_str], game=[data_source], values=[values])[0]


def write(game, count, split):
    from datasets import Dataset

    rows = [
        {
            "data_source": row["game"],
            "prompt": row["prompt"],
            "reward_model": {"style": "rule", "ground_truth": json.dumps(row["values"])},
        }
        for row in sparring.questions(game, count, split=split, conversational=True)
    ]
    Dataset.from_list(rows).to_parquet(f"{split}.parquet")


if __name__ == "__main__":
    write("reversegam-4x4", 4000, "train")
    write("reversegam-4x4", 500, "test")
