from pricing import add_tax, discount


class Cart:
    def __init__(self) -> None:
        self.prices: list[float] = []

    def put(self, price: float) -> None:
        self.prices.append(price)

    def total(self) -> float:
        return add_tax(discount(sum(self.prices), 5))
