"""`grade`: comparing an agent's moves with perfect play."""
