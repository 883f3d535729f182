"""How the tabs write a risk, and say where it comes from."""

from functools import partial

from hemaclone import risk, text

percent = partial(text.percent, figures=2)


def source() -> str:
    """The shipped model's cohort and population."""
    return f"Model from {risk.pretrained().cohort}, anchored to UK incidence and mortality."
