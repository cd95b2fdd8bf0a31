"""Write the synthetic support tickets in `tickets/`: a month of history, then seven daily exports.

Tickets about smart-home speakers start on the first daily export and trickle in at five a day.
Delivery problems surge on the last two days. `labelled-tickets.csv` has one or two known subjects in each row.
"""

import csv
import random
from datetime import date, timedelta
from itertools import count
from pathlib import Path

# For each subject: problems, and what the customer asks. {x} is filled from the third list.
SUBJECTS = {
    "delivery": (
        ["My parcel has not arrived and {x}.", "The delivery is late and {x}.", "My package is lost in shipping; {x}."],
        ["Where is my parcel?", "When will it be delivered?", "Please chase the courier.", "Can you trace the shipment?"],
        ["the tracking page shows nothing", "the courier never rang", "tracking says delivered", "it is stuck at the depot"],
    ),
    "refund": (
        ["I returned the {x} but have had no refund.", "The refund for my {x} is missing.", "I sent back the {x} for a refund."],
        ["When do I get my money back?", "Please refund me.", "How long does a refund take?", "Was the return received?"],
        ["jacket", "kettle", "boots", "lamp", "blender", "backpack"],
    ),
    "login": (
        ["I cannot log in because {x}.", "My account is locked and {x}.", "Signing in fails; {x}."],
        ["Please reset my password.", "How do I unlock my account?", "Can you restore my login?", "I need a new password."],
        ["the password is rejected", "the reset link has expired", "no verification code comes", "I forgot my password"],
    ),
    "billing": (
        ["My credit card was charged {x}.", "The invoice shows that I was billed {x}.", "You took a payment {x}."],
        ["Please correct the invoice.", "Why was I charged?", "Can you explain this bill?", "Please check the payment."],
        ["twice this month", "at the wrong price", "with an extra fee", "with too much tax"],
    ),
    "app": (
        ["The mobile app crashes {x}.", "Your app freezes {x}.", "The app shows a blank screen {x}."],
        ["Is there a bug fix coming?", "Reinstalling the app did not help.", "Which app version works?", "Please fix the crash."],
        ["on my Android phone", "on my iPhone", "since the last update", "at startup", "on my tablet"],
    ),
    "subscription": (
        ["I want to cancel my {x} subscription.", "My {x} membership renewed by itself.", "Please end my {x} plan."],
        ["How do I stop the renewal?", "Confirm the cancellation, please.", "Can I pause the subscription instead?"],
        ["annual", "monthly", "premium", "family", "trial"],
    ),
    "speaker": (
        ["The smart speaker {x}.", "My new voice assistant speaker {x}.", "Our smart home speaker {x}."],
        ["How do I pair the speaker?", "Is the microphone faulty?", "Does the speaker need new firmware?"],
        ["drops off the wifi", "ignores voice commands", "will not pair over Bluetooth", "plays music with a hum"],
    ),
}  # fmt: skip
CHANNELS = ["email", "chat", "phone"]
FIRST_DAY = date(2026, 3, 2)
HISTORY_DAYS = 28


def main() -> None:
    rng, numbers = random.Random(0), count(1001)
    folder = Path(__file__).parent / "tickets"
    folder.mkdir(exist_ok=True)

    def complaint(subject: str) -> str:
        problems, requests, details = SUBJECTS[subject]
        return f"{rng.choice(problems).format(x=rng.choice(details))} {rng.choice(requests)}"

    def tickets(day: int, extra: list[str]) -> list[list[str]]:
        rows = []
        for subject in rng.choices(list(SUBJECTS)[:-1], k=24) + extra:
            text = complaint(subject)
            rows.append([f"T{next(numbers)}", str(FIRST_DAY + timedelta(day)), rng.choice(CHANNELS), text])
        return rows

    files = {"history": [row for day in range(HISTORY_DAYS) for row in tickets(day, [])]}
    for day in range(7):
        files[f"day-{day + 1}"] = tickets(HISTORY_DAYS + day, ["speaker"] * 5 + ["delivery"] * (25 if day >= 5 else 0))
    for name, rows in files.items():
        write(folder / f"{name}.csv", [["id", "date", "channel", "text"], *rows])
    mixes = [rng.sample(list(SUBJECTS), rng.choice([1, 1, 2])) for _ in range(120)]
    labelled = [[" ".join(map(complaint, subjects)), "; ".join(subjects)] for subjects in mixes]
    write(folder.with_name("labelled-tickets.csv"), [["text", "labels"], *labelled])


def write(path: Path, rows: list[list[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
