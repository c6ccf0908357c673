"""Compare two learners on 6×6 Othello over three seeds, and end with a paper's table and plot.

Needs the `torch` and `tensorboard` extras. Run: python examples/experiment.py [--seconds N]
Watch it meanwhile with: tensorboard --logdir runs
"""

import argparse
import json
from pathlib import Path

import sparring

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seconds", type=float, default=60, help="of training, for each run")
parser.add_argument("--ratings", type=int, default=5, help="of each run, after the first")
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--out", type=Path, default=Path("runs"))
args = parser.parse_args()

LEARNERS = {"N-tuple TD": "ntuple", "AlphaZero": "alphazero:width=96,blocks=2"}

agents = {method: [] for method in LEARNERS}
for method, learner in LEARNERS.items():
    for seed in range(args.seeds):
        folder = args.out / f"{learner.partition(':')[0]}-{seed}"
        agent = sparring.train(
            "reversegam-6x6",
            learner=learner,
            seconds=args.seconds,
            seed=seed,
            rate_every=args.seconds / args.ratings,
            log_dir=folder,
            checkpoint=folder / "agent.npz",  # `summarize` takes these files too.
        )
        print(f"{method}, seed {seed}: {agent.curve[-1].elo:,.0f} Elo, {agent.games:,} games")
        agents[method].append(agent)

summary = sparring.summarize(agents, x_axis="seconds")
print(f"\n{summary}\n")
print(summary.to_latex(args.out / "table.tex"))
summary.to_csv(args.out / "table.csv")
summary.plot().savefig(args.out / "elo.png")
(args.out / "summary.json").write_text(json.dumps(summary.to_dict()))  # For `load_result`.
print(f"The table and the Elo curves are in {args.out}.")
