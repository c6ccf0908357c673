"""The agents that know Reversegam: heuristics, UCT, the engine, a learner and GTP."""
