"""The application's own types, for `pythonic.yaml`."""

from pydantic import BaseModel, Field


class Voice(BaseModel):
    name: str = Field(min_length=1)
    sample_rate: int = Field(alias="sampleRate")
