from cart import Cart
from pricing import add_tax


def format_invoice(cart: Cart) -> str:
    # TODO: show the currency
    return f"Thank you! {cart.total():.2f}"


def shipping() -> float:
    return add_tax(5)
