"""Write the synthetic support tickets in `tickets/`: a month of history, then seven daily exports.

Tickets about smart-home speakers start on the first daily export and trickle in at five a day.
Delivery problems surge on the last two days. `labelled-tickets.csv` has one or two known subjects in each row.
"""

import csv
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count
from pathlib import Path


@dataclass(frozen=True)
class Subject:
    """The phrases of one kind of ticket. A ticket is a problem, with a detail in place of {x}, and then a request."""

    problems: list[str]
    requests: list[str]
    details: list[str]


SUBJECTS = {
    "delivery": Subject(
        problems=[
            "My parcel has not arrived and {x}.",
            "The delivery is late and {x}.",
            "My package is lost in shipping; {x}.",
        ],
        requests=[
            "Where is my parcel?",
            "When will it be delivered?",
            "Please chase the courier.",
            "Can you trace the shipment?",
        ],
        details=[
            "the tracking page shows nothing",
            "the courier never rang",
            "tracking says delivered",
            "it is stuck at the depot",
        ],
    ),
    "refund": Subject(
        problems=[
            "I returned the {x} but have had no refund.",
            "The refund for my {x} is missing.",
            "I sent back the {x} for a refund.",
        ],
        requests=[
            "When do I get my money back?",
            "Please refund me.",
            "How long does a refund take?",
            "Was the return received?",
        ],
        details=["jacket", "kettle", "boots", "lamp", "blender", "backpack"],
    ),
    "login": Subject(
        problems=["I cannot log in because {x}.", "My account is locked and {x}.", "Signing in fails; {x}."],
        requests=[
            "Please reset my password.",
            "How do I unlock my account?",
            "Can you restore my login?",
            "I need a new password.",
        ],
        details=[
            "the password is rejected",
            "the reset link has expired",
            "no verification code comes",
            "I forgot my password",
        ],
    ),
    "billing": Subject(
        problems=[
            "My credit card was charged {x}.",
            "The invoice shows that I was billed {x}.",
            "You took a payment {x}.",
        ],
        requests=[
            "Please correct the invoice.",
            "Why was I charged?",
            "Can you explain this bill?",
            "Please check the payment.",
        ],
        details=["twice this month", "at the wrong price", "with an extra fee", "with too much tax"],
    ),
    "app": Subject(
        problems=["The mobile app crashes {x}.", "Your app freezes {x}.", "The app shows a blank screen {x}."],
        requests=[
            "Is there a bug fix coming?",
            "Reinstalling the app did not help.",
            "Which app version works?",
            "Please fix the crash.",
        ],
        details=["on my Android phone", "on my iPhone", "since the last update", "at startup", "on my tablet"],
    ),
    "subscription": Subject(
        problems=[
            "I want to cancel my {x} subscription.",
            "My {x} membership renewed by itself.",
            "Please end my {x} plan.",
        ],
        requests=[
            "How do I stop the renewal?",
            "Confirm the cancellation, please.",
            "Can I pause the subscription instead?",
        ],
        details=["annual", "monthly", "premium", "family", "trial"],
    ),
    "speaker": Subject(
        problems=["The smart speaker {x}.", "My new voice assistant speaker {x}.", "Our smart home speaker {x}."],
        requests=["How do I pair the speaker?", "Is the microphone faulty?", "Does the speaker need new firmware?"],
        details=[
            "drops off the wifi",
            "ignores voice commands",
            "will not pair over Bluetooth",
            "plays music with a hum",
        ],
    ),
}
# The history lacks this subject, so that a refresh has a new topic to find.
NEW_SUBJECT = "speaker"
# This subject grows at the end, so that a refresh has a surge to report.
SURGING_SUBJECT = "delivery"
CHANNELS = ["email", "chat", "phone"]
TICKET_COLUMNS = ["id", "date", "channel", "text"]

# The history is four whole weeks, from a Monday.
FIRST_DAY = date(2026, 3, 2)
HISTORY_DAYS = 28
# One week of daily exports follows it.
EXPORT_DAYS = 7
# Four a day for each old subject, on average.
USUAL_TICKETS_PER_DAY = 24
# Few enough that the new subject builds up over several exports.
NEW_TICKETS_PER_DAY = 5
# The surge takes the last two exports.
FIRST_SURGE_EXPORT = 6
# The surge about doubles a day's tickets.
SURGE_TICKETS_PER_DAY = 25
# Over twenty for each label, and still quick to train on.
LABELLED_TICKETS = 120


def complaint(subject_name: str, rng: random.Random) -> str:
    """Make up the text of one ticket on a subject."""
    subject = SUBJECTS[subject_name]
    problem = rng.choice(subject.problems).format(x=rng.choice(subject.details))
    return f"{problem} {rng.choice(subject.requests)}"


def tickets_of_day(day: int, extra_subjects: list[str], rng: random.Random, numbers: Iterator[int]) -> list[list[str]]:
    """Make up a day's usual tickets, and one more for each of `extra_subjects`. `day` counts from `FIRST_DAY`."""
    old_subjects = [name for name in SUBJECTS if name != NEW_SUBJECT]
    usual_subjects = rng.choices(old_subjects, k=USUAL_TICKETS_PER_DAY)
    rows = []
    for subject in usual_subjects + extra_subjects:
        text = complaint(subject, rng)
        channel = rng.choice(CHANNELS)
        rows.append([f"T{next(numbers)}", str(FIRST_DAY + timedelta(day)), channel, text])
    return rows


def labelled_tickets(rng: random.Random) -> list[list[str]]:
    """Make up rows of text and labels. About a third have two subjects."""
    subject_lists = [rng.sample(list(SUBJECTS), rng.choice([1, 1, 2])) for _ in range(LABELLED_TICKETS)]
    rows = []
    for subjects in subject_lists:
        text = " ".join(complaint(subject, rng) for subject in subjects)
        rows.append([text, "; ".join(subjects)])
    return rows


def write_csv(path: Path, header: list[str], rows: list[list[str]]) -> None:
    """Write a UTF-8 CSV file with Unix line ends."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def main() -> None:
    """Write all the files beside this script."""
    rng = random.Random(0)
    numbers = count(1001)
    folder = Path(__file__).parent / "tickets"
    folder.mkdir(exist_ok=True)

    history = []
    for day in range(HISTORY_DAYS):
        history += tickets_of_day(day, [], rng, numbers)
    write_csv(folder / "history.csv", TICKET_COLUMNS, history)

    for export in range(1, EXPORT_DAYS + 1):
        extra_subjects = [NEW_SUBJECT] * NEW_TICKETS_PER_DAY
        if export >= FIRST_SURGE_EXPORT:
            extra_subjects += [SURGING_SUBJECT] * SURGE_TICKETS_PER_DAY
        rows = tickets_of_day(HISTORY_DAYS + export - 1, extra_subjects, rng, numbers)
        write_csv(folder / f"day-{export}.csv", TICKET_COLUMNS, rows)

    write_csv(folder.with_name("labelled-tickets.csv"), ["text", "labels"], labelled_tickets(rng))


if __name__ == "__main__":
    main()
