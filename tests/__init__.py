import pytest

pytest.register_assert_rewrite("tests.support.cases", "tests.support.examples")
