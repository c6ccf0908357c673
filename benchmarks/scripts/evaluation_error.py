"""How far `evaluate` is from the exact values, on the exams' hardest positions.

python benchmarks/scripts/evaluation_error.py
"""

import numpy as np

import sparring
from sparring.agents.search.move_values import MoveTable
from sparring.games.exam import shipped_exam

EMPTIES, DEPTHS = 20, (1, 4, 8, 12, 16)

if __name__ == "__main__":
    for game in map(sparring.make_game, ("reversegam", "reversegam-6x6")):
        positions, histories, scores, _ = shipped_exam(game)
        hard = game.rules.moves_left(positions) >= EMPTIES  # type: ignore[operator]
        state = game.parse(list(histories[hard]))
        exact = MoveTable.from_scores(game.rules, positions, scores)[hard]
        for depth in DEPTHS:
            values = sparring.evaluate(game, state, depth=depth).action_values
            lost = exact.loss_of(np.nanargmax(values, axis=1))
            error = np.nanmean(abs(values - exact.values))
            print(
                f"{game.name}, {len(state)} positions, depth {depth}: mean error "
                f"{error:.1f} discs; its choice loses {lost.mean():.2f}"
            )
