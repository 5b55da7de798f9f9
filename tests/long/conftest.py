"""Long checks. `pytest` leaves this folder out; each file has its nox session."""

from tests.core.conftest import project, shared_cache  # noqa: F401
