import pytest

from cranfield import languages


@pytest.mark.parametrize(
    ("label", "code"),
    [
        *[("DE", "de"), ("deu", "de"), ("ger", "de"), (" German ", "de"), ("Deutsch", "de")],
        *[("zho", "zh"), ("fas", "fa"), ("Farsi", "fa"), ("pt_br", "pt-BR"), ("no", "no")],
        *[("zh-hant", "zh-Hant"), ("yue", "yue"), ("Swiss German", "gsw")],
    ],
)
def test_codes_and_names_of_a_language_have_one_canonical_code(label, code):
    assert languages.normalize_language(label) == code


@pytest.mark.parametrize("label", ["", "xx", "und", "Elvish", "../en", "en-text"])
def test_unknown_language_is_refused(label):
    with pytest.raises(ValueError, match="not a known language"):
        languages.normalize_language(label)


def test_language_has_a_name_and_a_direction():
    assert languages.get_language_name("spa") == "Spanish"
    assert languages.get_language_name("pt-BR") == "Portuguese (Brazil)"
    codes = ["ar", "de", "fa", "he", "hi", "pa", "pa-Arab", "ur", "zh"]
    assert list(filter(languages.is_right_to_left, codes)) == ["ar", "fa", "he", "pa-Arab", "ur"]
