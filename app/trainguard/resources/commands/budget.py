"""A bound on the work of reading one object's commands. What lies beyond it is unknown."""

# A step is about one word of a script. Real jobs take a few hundred.
_STEPS = 20_000
_CHARACTERS_PER_STEP = 256


class UnreadableError(Exception):
    """The text is too long to follow, or only a real shell could."""


class Budget:
    def __init__(self, steps: int = _STEPS) -> None:
        self.steps = steps

    def spend(self, steps: int = 1, characters: int = 0) -> None:
        self.steps -= steps + characters // _CHARACTERS_PER_STEP
        if self.steps < 0:
            raise UnreadableError
