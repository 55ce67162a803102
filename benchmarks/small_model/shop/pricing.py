TAX_RATE = 0.19


def add_tax(amount: float) -> float:
    """The gross price for a net one."""
    return amount * (1 + TAX_RATE)


def discount(amount: float, percent: int) -> float:
    """Takes a percentage off."""
    return amount * (100 - percent) / 100
