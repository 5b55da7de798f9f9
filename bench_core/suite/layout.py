"""The `[report]` section of a suite file."""

from pydantic import BaseModel


class Layout(BaseModel):
    """Tables, figures and published figures."""
