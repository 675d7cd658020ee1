"""How many bytes a day the saves of a large model write."""

import pytest

from edgewatch.publish.history import History
from edgewatch.service.budget import DAY
from edgewatch.service.clock import Clock
from edgewatch.service.saver import Saver
from edgewatch.state.journal import Journal

MIB, HOUR = 2**20, 3600


class Card:
    """A store whose every file has one size, and a saver on a clock of its own."""

    def __init__(self, mebibytes):
        self.now, self.saves, self.errors = 0, [], {}
        self.sizes = dict.fromkeys(("model", "undo"), mebibytes * MIB)
        self.saver = Saver(self, Clock(lambda: self.now, lambda: self.now), Journal(), History(), object)

    def save(self, name, *_):
        self.saves.append(self.now)
        return True

    def is_saving(self, name):
        return False

    def settle(self, patience):
        pass

    def run(self, seconds, changes=None):
        """The model `changes` every so many seconds."""
        for _ in range(int(seconds) // 60):
            self.now += 60
            if changes and self.now % changes == 0:
                self.saver.changed("model")
            self.saver.save_due()
        return self


@pytest.mark.parametrize(("mebibytes", "hours"), [(1, 1), (6, 1), (18, 3), (72, 12), (500, 24)])
def test_the_period_follows_from_the_size_after_the_first_hour(mebibytes, hours):
    assert Card(mebibytes).run(3 * DAY).saves[:3] == [HOUR, (1 + hours) * HOUR, (1 + 2 * hours) * HOUR]


@pytest.mark.parametrize("mebibytes", [1, 7, 14, 20])
def test_changes_cannot_make_any_day_write_more_than_200_mib(mebibytes):
    saves = Card(mebibytes).run(4 * DAY, changes=120).saves
    busiest = max(sum(start <= time < start + DAY for time in saves) for start in saves)
    assert 144 <= busiest * mebibytes <= 200


def test_a_rare_request_is_saved_at_once_and_later_saves_make_up_for_it():
    card = Card(72).run(2 * HOUR)
    card.saver.write("undo", None, charged_to="model")
    card.saver.changed("model")
    assert [round(time / HOUR) for time in card.run(2 * DAY).saves] == [1, 2, 2, 26, 49]


def test_a_hurried_save_ignores_the_budget():
    card = Card(72).run(HOUR, changes=120)
    before = len(card.saves)
    card.saver.hurry("model")
    assert not card.saver.is_saved("model")
    assert len(card.run(60).saves) == before + 1
    assert card.saver.is_saved("model")
