from playwright.sync_api import expect

from pages.signatures import inputs

SCRIPT = "<script>alert(1)</script>"


def test_the_tabs_share_a_cohort_whose_names_stay_text(voila, new_visitor):
    visitor = new_visitor()
    visitor.open(voila.url_of("signatures"))
    visitor.slider("Unclassified share").press("Home")
    expect(visitor.answer).not_to_contain_text("unclassified")

    visitor.click("Survival")
    expect(visitor.answer).to_contain_text("fragile")
    visitor.click("Subtypes")
    matrix = inputs.matrix_template().rename(columns={"simulated-1": SCRIPT, "simulated-2": "=1+1"})
    visitor.upload("mine.csv", matrix.to_csv(index=False).encode())
    expect(visitor.page.get_by_role("cell", name=SCRIPT)).to_be_visible()
    assert b"'=1+1" in visitor.download("Download CSV")[1]

    visitor.click("Survival")
    expect(visitor.answer).to_contain_text("Choose a clinical table")
    visitor.click("Genes and pathways")
    expect(visitor.answer).to_contain_text("of 24 samples reach the cut-off")
