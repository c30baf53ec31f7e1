# SPDX-License-Identifier: GPL-2.0
"""Lets tests `import lab`, with pytest's explanations for the assertions in it."""
import pytest

pytest.register_assert_rewrite("lab")
