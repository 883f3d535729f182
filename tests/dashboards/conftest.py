import panel as pn
import pytest

from pages import menus


@pytest.fixture
def choose():
    """Pick from a file's menus as a visitor does: by the label and the text on the page."""

    def choose(tab, file, answers):
        card = tab.controls[file].card
        assert card.view in tab.view.select(pn.Column) and card.view.visible
        for label, text in answers.items():
            if label not in card.menus and card.button.label == menus.SHOW_ALL:
                card.button.clicks += 1
            [menu] = [each for each in card.view.select(pn.widgets.Select) if each.label == label]
            menu.value = menu.options[text]

    return choose
