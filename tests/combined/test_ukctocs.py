"""The person page on a real cohort that none of its models has seen."""

import pytest

from hemaclone import combined, datasets, fitness, risk

pytestmark = pytest.mark.usefixtures("data_dir")
PRIOR = fitness.pretrained(ukctocs=False)
BARE = ["person", "age", "gene", "variant", "vaf"]


def page_risks(people, variants):
    hers = ([t[t["person"] == name] for t in (variants, people)] for name in people["person"])
    pages = (combined.assess(*tables, years=1, prior=PRIOR) for tables in hers)
    return [page.risk["risk"] for page in pages]


@pytest.mark.parametrize("annotated", [True, False])
def test_the_page_ranks_women_as_predict_does(annotated):
    people, variants = datasets.ukctocs()
    cohort = risk.read_cohort(people, variants if annotated else variants[BARE])
    models = {"page": page_risks, "predict": risk.pretrained().predict}
    result = risk.validate(cohort, models, lead_times=[1])
    scores = result.scores
    assert scores["page"].tolist() == pytest.approx(scores["predict"].tolist(), nan_ok=True)
    assert result.summary["lower"][1, "page"] > 0.5


def test_no_case_with_npm1_or_flt3_itd_is_reassured():
    cohort = risk.read_cohort(*datasets.ukctocs())
    late = cohort.variants.query("gene in ('NPM1', 'FLT3')")
    assert (late["row"].nunique(), late["person"].nunique()) == (6, 3)
    for row in late["row"].unique():
        about, calls = risk.known_at(cohort, cohort.rows.index == row)
        page = combined.assess(calls, about, years=1, prior=PRIOR)
        answers = page.findings.set_index("question")["answer"]
        assert page.risk[["risk", "lower", "upper"]].isna().all() and page.outlook is None
        assert "NPM1" in answers["What is the risk of AML?"]
        assert "within 10 years" not in answers["What is the risk of AML?"]
        assert "low" not in answers["What is the CHRS?"].split()
