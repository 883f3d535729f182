from io import BytesIO

import pandas as pd
import pytest
from playwright.sync_api import expect

from hemaclone import fitness
from pages.fitness import TEMPLATE

ODD = "<b>$$x^2$$</b>"


def test_a_person_and_a_cohort_under_voila(voila, new_visitor):
    visitor = new_visitor()
    visitor.open(voila.url_of("fitness"))
    expect(visitor.answer).to_contain_text("An example")

    second = TEMPLATE.assign(person=ODD, variant=ODD, vaf=2 * TEMPLATE["vaf"])
    calls = pd.concat([TEMPLATE, second])
    visitor.upload("mine.csv", calls.to_csv(index=False).encode())
    expect(visitor.answer).to_contain_text("SRSF2 P95H")
    visitor.page.locator("select:visible").select_option(ODD)
    expect(visitor.answer).to_contain_text(f"SRSF2 {ODD}")
    cells = visitor.page.get_by_role("cell", name=f"SRSF2 {ODD}", exact=True)
    expect(cells.filter(visible=True)).to_have_count(2)  # among the variants, and the relations
    table = pd.read_csv(BytesIO(visitor.download("Download CSV")[1]))
    assert list(table["fitness"]) == pytest.approx(list(fitness.fit(calls).clones["fitness"][2:]))

    visitor.click("A cohort")
    expect(visitor.answer).to_contain_text("DIF at 2 SD")
    visitor.wait_for_figures()
    before = visitor.figures()
    visitor.slider("Threshold").press("End")
    expect(visitor.answer).to_contain_text("threshold of 40%")
    visitor.wait_for_change(before)
