from playwright.sync_api import expect

from pages.fitness import TEMPLATE

ODD = "<img src=x onerror=alert(1)> $$x^2$$"


def test_an_upload_is_settled_with_menus_under_voila(voila, new_visitor):
    visitor = new_visitor()
    page = visitor.page
    visitor.open(voila.url_of("fitness"))
    calls = TEMPLATE.rename(columns={"age": ODD}).assign(sex=["<b>1</b>"] * 6)
    visitor.upload("mine.csv", calls.to_csv(index=False).encode())

    expect(visitor.error).to_contain_text("what each code means")
    expect(page.locator(".preview:visible")).to_contain_text(ODD)
    page.get_by_label("In sex, '<b>1</b>' means").select_option(label="female")
    expect(visitor.error).to_contain_text("Column for age")
    page.get_by_label("Column for age").select_option(label=ODD)
    expect(visitor.answer).to_contain_text("Your file mine.csv: 6 calls")
    expect(visitor.error).to_have_count(0)
    expect(page.locator(".preview:visible")).to_have_count(0)

    visitor.click("Check or change how it was read")
    page.get_by_label("Column for depth").select_option(label="None of these")
    expect(visitor.answer).to_contain_text("Calls with no depth")
    visitor.click("Back to the example")
    expect(visitor.answer).to_contain_text("An example")
    expect(page.get_by_label("Column for age")).to_have_count(0)
