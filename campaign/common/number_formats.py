"""Formatting of scores and fractions for pages and exports."""


def format_score(value: float | None) -> str:
    """Format `value` with four decimals, as trec_eval does. An integer has no decimals."""
    if value is None:
        return "—"
    return str(value) if isinstance(value, int) else f"{value:.4f}"


def format_fraction(value: float) -> str:
    """Format `value` as an integer percentage. Only 1 gives 100%, and only 0 gives 0%."""
    # Round first: a mean of fractions that are all 1 may have a floating-point error.
    is_partial = 0 < round(value, 9) < 1
    return f"{min(max(value, 0.01), 0.99) if is_partial else value:.0%}"
