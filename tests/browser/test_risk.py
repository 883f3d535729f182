from playwright.sync_api import expect


def test_a_person_a_cohort_and_screening_under_voila(voila, new_visitor):
    visitor = new_visitor()
    visitor.open(voila.url_of("risk"))
    expect(visitor.answer).to_contain_text("A man of 70 with TP53 at 12%")

    box = visitor.page.get_by_label("Driver mutations")
    box.fill("<b>TET2</b> 5%")
    box.press("Enter")
    expect(visitor.error).to_contain_text("Cannot read '<b>TET2</b> 5%'")
    box.fill("srsf2 P95H 0.2")
    box.press("Enter")
    expect(visitor.answer).to_contain_text("with SRSF2 at 20%")

    visitor.click("A cohort")
    expect(visitor.answer).to_contain_text("a VAF of 2% or more finds")
    visitor.slider("Detection threshold").press("ArrowRight")
    expect(visitor.answer).to_contain_text("a VAF of 3% or more finds")

    visitor.click("Screening")
    expect(visitor.answer).to_contain_text("Of people screened at 65")
