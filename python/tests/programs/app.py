"""What the manual's samples take for your own code. Each function says that it was called."""

import threading

from keys import Payment, Product

shutdown = threading.Event()


def load_product(id: int) -> Product:
    print(f"load product {id}")
    return Product(id=id, title="Tea")


def load_plan(user: str) -> str:
    print(f"load the plan of {user}")
    return "free"


def save_plan(user: str, plan: str) -> None:
    print(f"save {plan} for {user}")


def load_teams(user: str) -> list[int]:
    print(f"load the teams of {user}")
    return [1, 2]


def debit_once(_charge: str, user: str, units: int) -> None:
    print(f"debit {units} from {user}")


def spent(user: str) -> int:
    print(f"load what {user} has spent")
    return 90


def send_invoices(fence: int) -> int:
    assert fence > 0
    return 3


def send_receipt(payment: Payment) -> None:
    print(f"send {payment.customer} a receipt for {payment.cents}")
    shutdown.set()
