import pytest


@pytest.fixture(scope="module")
def searcher(engine_of):
    return engine_of(
        {"a": "national library opens 2024", "b": "wheat price price price"},
        {"c": "poetry prize", "d": "کتابخانه ملی", "e": "an ox"},
    )


@pytest.mark.parametrize(
    ("typed", "corrected", "found"),
    [
        ("libary", "library", "a"),
        ("natoinal librray", "national library", "a"),
        ("lybrery", "library", "a"),
        ("کتابخاته", "کتابخانه", "d"),
        ("prixe", "price", "b"),  # the commoner
        ("poetry prixe", "poetry prize", "c"),  # the one that finds something
        ("nationallibrary", '"national library"', "a"),
        ('"national libary" -wheet', '"national library" -wheet', "a"),
        ("libary OR zzzzzz", "library OR zzzzzz", "a"),
    ],
)
def test_a_typo_is_corrected_and_the_answer_says_so(searcher, typed, corrected, found):
    answer = searcher.search(typed)
    assert answer.corrected == corrected
    assert [page.doc_id for page in answer.results] == [found]


@pytest.mark.parametrize(
    "typed",
    [
        "poetry price",  # both are words of the corpus
        "2025",
        "ax",  # too short to guess at
        "whxxt",  # two edits in five letters
        "libary wheat",  # the correction finds nothing either
    ],
)
def test_no_wild_guess(searcher, typed):
    assert searcher.search(typed).as_json() == {"total": 0, "results": []}


def test_nothing_is_corrected_while_something_matches(searcher):
    answer = searcher.search("libary OR wheat")
    assert (answer.total, answer.corrected) == (1, None)
