"""Make `assertions` importable from every test directory: pytest puts this one on `sys.path`."""

import pytest

pytest.register_assert_rewrite("assertions")
