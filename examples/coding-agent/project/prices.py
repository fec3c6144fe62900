def discounted(price: int, percent: int) -> int:
    return price * percent // 100
