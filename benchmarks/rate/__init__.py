"""`rate`: placing one agent on a ladder, in few games."""
