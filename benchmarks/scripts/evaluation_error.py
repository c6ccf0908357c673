"""How far `evaluate` is from the exact values, on the exams' hardest positions.

python benchmarks/scripts/evaluation_error.py
"""

import numpy as np

import sparring
from sparring.games.exam import shipped_exam

EMPTIES, DEPTHS = 20, (1, 4, 8, 12, 16)

if __name__ == "__main__":
    for game in map(sparring.make_game, ("reversegam", "reversegam-6x6")):
        positions, histories, scores, _ = shipped_exam(game)
        hard = game.rules.moves_left(positions) >= EMPTIES  # type: ignore[operator]
        state, exact = game.parse(list(histories[hard])), scores[hard]
        for depth in DEPTHS:
            values = sparring.evaluate(game, state, depth=depth).action_values
            lost = exact.max(axis=1) - exact[range(len(exact)), np.nanargmax(values, axis=1)]
            print(
                f"{game.name}, {len(state)} positions, depth {depth}: mean error "
                f"{np.nanmean(abs(values - exact)):.1f} discs; its choice loses {lost.mean():.2f}"
            )
