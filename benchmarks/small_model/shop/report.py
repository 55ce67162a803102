def summary() -> str:
    return "Sales: " + revenue  # noqa: F821 (the error that the model is to find)
