from playwright.sync_api import expect


def test_a_patient_a_network_and_a_new_clustering_under_voila(voila, new_visitor):
    visitor = new_visitor()
    visitor.open(voila.url_of("subgroups"))
    expect(visitor.answer).to_contain_text("IPSS-M is")

    box = visitor.page.get_by_label("Mutated genes")
    box.fill("<b>NPM1</b>")
    box.press("Enter")
    expect(visitor.error).to_contain_text("Mutated genes: Cannot read '<b>NPM1</b>'")
    box.fill("npm1")
    box.press("Enter")
    visitor.page.get_by_label("Diagnosis").select_option(label="AML (ELN 2022)")
    expect(visitor.answer).to_contain_text("ELN 2022 risk is adverse (complex karyotype)")

    visitor.click("Networks")
    expect(visitor.answer).to_contain_text("Subgroup 1 has")
    visitor.page.get_by_label("Subgroup", exact=True).select_option("2")
    expect(visitor.answer).to_contain_text("Subgroup 2 has")

    visitor.click("Re-cluster")
    expect(visitor.answer).to_contain_text("fall into 9 clusters")
    expect(visitor.page.locator("progress:visible")).to_have_count(0)
