from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chunkmark.errors import InputError
from chunkmark.stacks import dates

days = st.dates(dates.FIRST, date(2026, 12, 1))


@pytest.mark.parametrize(
    "text",
    [
        *("2025-06-01", "2025-06", "2025-6", "2025-6-1", " 2025-06\r", "2025/06/01", "2025.06", "20250601"),
        *("202506", "06/2025", "Jun 2025", "JUNE 2025", "june-2025", "1 June 2025", "June 1, 2025"),
    ],
)
def test_spellings_of_one_date(text):
    assert dates.parse(text) == date(2025, 6, 1)


def test_a_range_includes_both_ends():
    assert dates.select(["2024-11..2025-01"]) == [date(2024, 11, 1), date(2024, 12, 1), date(2025, 1, 1)]


def test_open_ends_and_the_default():
    assert dates.select(["..2024-02"]) == [date(2024, 1, 1), date(2024, 2, 1)]
    assert dates.select(["2026-11.."])[-1] == dates.today().replace(day=1)
    assert dates.select([]) == dates.select([".."])
    assert dates.select([])[35] == date(2026, 12, 1)


def test_arguments_are_merged_in_order():
    assert dates.select(["2025-02", "2025-01-15", "2025-02-01"]) == [date(2025, 1, 15), date(2025, 2, 1)]


def test_today_is_a_snapshot_and_tomorrow_is_not():
    assert dates.parse(str(dates.today())) == dates.today()
    with pytest.raises(InputError, match="future"):
        dates.parse(str(dates.today() + timedelta(1)))


@given(days, days)
def test_months_are_exactly_the_firsts_within_a_range(start, end):
    every_day = (start + timedelta(n) for n in range((end - start).days + 1))
    assert dates.months(start, end) == [day for day in every_day if day.day == 1]


@given(st.text("0123456789-./ Jun", max_size=24))
def test_any_text_gives_dates_or_a_message(text):
    try:
        chosen = dates.select([text])
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert dates.FIRST <= chosen[0] <= chosen[-1] <= dates.today()
