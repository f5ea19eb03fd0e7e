import os

# `make test-full` sets it.
IS_FULL = bool(os.environ.get("TRAINGUARD_TEST_FULL"))
