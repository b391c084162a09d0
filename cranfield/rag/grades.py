"""The grades of both kinds of judgment: a nugget in an answer, and a sentence in a document."""

NO_SUPPORT, PARTIAL_SUPPORT, FULL_SUPPORT = 0, 1, 2
GRADE_BY_LABEL = {
    "not_support": NO_SUPPORT,
    "partial_support": PARTIAL_SUPPORT,
    "support": FULL_SUPPORT,
}
LABEL_BY_GRADE = {grade: label for label, grade in GRADE_BY_LABEL.items()}
