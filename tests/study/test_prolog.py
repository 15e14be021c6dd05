import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallyfold.common.errors import InputError
from tallyfold.study.data.prolog import Fact, parse_facts

names = st.from_regex(r"[a-z][a-zA-Z0-9_]{0,5}", fullmatch=True)
numbers = st.integers(-(10**9), 10**9) | st.integers(-9999, 9999).map(lambda n: n / 1000)
arguments = st.lists(names | numbers, min_size=1, max_size=5).map(tuple)
facts = st.lists(st.builds(Fact, names, arguments, st.booleans()), max_size=6)
gaps = st.sampled_from([" ", "\n", "\r\n\t", "% a(1).\n", " /* b(2).\n */ "])


def written(fact, space=""):
    inside = f"{space},{space}".join(map(str, fact.arguments))
    return f"{'' if fact.holds else ':-' + space}{fact.predicate}({space}{inside}{space})."


@given(facts, gaps, st.sampled_from(["", " ", "\n"]))
def test_facts_read_back_however_they_are_spaced(wanted, gap, space):
    assert parse_facts(gap.join(written(fact, space) for fact in wanted), "f.pl") == wanted


@given(facts, st.data())
def test_a_damaged_file_is_refused_or_read_in_full(wanted, data):
    text = "\n".join(map(written, wanted))
    at = data.draw(st.integers(0, len(text)))
    text = text[:at] + data.draw(st.text("().,:- aZ9é\0'", max_size=3)) + text[at + 1 :]
    try:
        found = parse_facts(text, "f.pl")
    except InputError as error:
        assert str(error).startswith("f.pl, line ")
    else:
        assert len(found) == text.count("(")
        assert sum(len(fact.arguments) - 1 for fact in found) == text.count(",")
        assert sum(not fact.holds for fact in found) == text.count(":-")


@pytest.mark.parametrize(
    "bad", ["a(X).", "a(1)", "a(1) :- b(1).", "a(1).b(2).", "a().", "/* a(1)."]
)
def test_what_is_not_a_ground_fact_names_its_line(bad):
    with pytest.raises(InputError, match="line 2"):
        parse_facts("ok(1).\n" + bad, "f.pl")


@pytest.mark.parametrize("piece", ["a", "a(1,", "9", " ", "/*", "a(" + "1, " * 50])
def test_long_rubbish_is_refused_without_backtracking(piece):
    with pytest.raises(InputError):
        parse_facts("a(" + piece * 20_000, "f.pl")
