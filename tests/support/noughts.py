"""Noughts and crosses in plain Python: the least that a `Game` must provide."""

import numpy as np
from PIL import Image

from sparring.envs.rules import WAIT, Game, explore

LINES = [0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o124, 0o421]
BITS = 1 << np.arange(9)


def has_line(marks):
    return any(marks & line == line for line in LINES)


class Noughts(Game):
    """Positions are `(PLY, OVER, own, other)`."""

    name, action_count, observation_shape = "noughts", 9, (2, 9)

    def start(self, count=1):
        return np.zeros((count, 4), np.uint64)

    def _advance(self, positions, actions, out):
        for i, (position, action) in enumerate(
            zip(positions.tolist(), actions.tolist(), strict=True)
        ):
            (ply, over, own, other), reward = position, 0
            if action != WAIT:
                if not over and (own | other) >> action & 1:
                    over, reward = True, -1
                elif not over:
                    own |= 1 << action
                    reward = int(has_line(own))
                    over = reward or own | other == 0o777
                ply, own, other = ply + 1, other, own
            out.positions[i] = ply, over, own, other
            out.rewards[i], out.over[i], out.forfeits[i] = reward, over, reward < 0
            if len(out.observations):
                out.observations[i] = own & BITS > 0, other & BITS > 0
                out.masks[i] = over or (own | other) & BITS == 0

    def from_observations(self, observations):
        return np.pad(observations @ BITS, [(0, 0), (2, 0)]).astype(np.uint64)

    def margins(self, finished):
        return np.array([-has_line(other) for other in finished[:, 3].tolist()])

    def reachable(self):
        return explore(self)

    def read(self, text):
        line = list(self.start())
        for square in text.strip():
            line.append(self.after(line[-1], self.read_action(square)))
        return np.array(line)

    def resembles_position(self, text):
        return text.strip().isdigit()

    def format(self, position):
        own, other = position[2:].tolist()
        return "".join("X" if own & bit else "O" if other & bit else "-" for bit in BITS)

    def transcript(self, actions):
        return "".join(map(self.action_name, actions))

    def action_name(self, action):
        return str(action + 1)

    def read_action(self, text):
        return int(text) - 1

    def text(self, position, *, hints=False):
        return self.format(position)

    def picture(self, position, last_action=WAIT):
        return Image.frombytes("L", (3, 3), self.format(position).encode()).convert("RGB")
