"""Any number of distinct short texts, on planted subjects, as JSON Lines.

python benchmarks/synthetic.py COUNT FILE
"""

import random
import sys
from datetime import date, timedelta
from itertools import chain
from pathlib import Path

from corpora import write

SUBJECTS = {
    "cooking": "recipe oven flour butter garlic sauce onion dough pepper soup kitchen pastry stew salad roast spice",
    "football": "goal striker referee penalty league stadium keeper winger coach defender fixture transfer pitch cup",
    "astronomy": "planet telescope galaxy orbit comet nebula asteroid moon supernova eclipse satellite star crater",
    "banking": "loan mortgage interest credit deposit savings bank debt investor currency dividend overdraft cheque",
    "medicine": "doctor patient vaccine hospital surgery nurse infection symptom therapy diagnosis clinic fever dose",
    "music": "guitar piano melody orchestra concert violin drummer chorus singer rhythm album symphony chord lyric",
    "travel": "flight hotel passport airport luggage visa tourist booking cruise resort itinerary beach hostel tour",
    "software": "server database bug compiler login password browser update laptop network script backup printer",
    "gardening": "soil seed compost weed hedge rose lawn shrub greenhouse tulip spade orchard bulb mulch pruning",
    "law": "court judge jury verdict appeal lawyer statute witness trial contract lawsuit plaintiff evidence bail",
    "cars": "engine tyre brake clutch gearbox petrol garage exhaust steering bumper mileage mechanic radiator",
    "school": "teacher pupil homework exam lesson classroom grade tuition curriculum essay textbook term lecture",
}
_FRAMES = [
    "We need the {} and the {} before the {} on order {}.",
    "Is there any news about my {}, the {} or that {}? The reference is {}.",
    "Yesterday the {} was fine, but today the {} and the {} are not (case {}).",
    "Please ask about a {} with some {} for the {}, ticket {}.",
]
# How often a text's third word is drawn from its subject. Otherwise it is drawn from all subjects, as noise.
_ON_SUBJECT_SHARE = 0.7


def records(count):
    """Yield labelled records, dated evenly over a year.

    Each text has a number of its own, as real tickets do, so the set of tokens grows with the corpus.
    """
    rng = random.Random(0)
    words_by_subject = {subject: words.split() for subject, words in SUBJECTS.items()}
    all_words = list(chain.from_iterable(words_by_subject.values()))
    subjects = list(SUBJECTS)
    for number in range(count):
        subject = rng.choice(subjects)
        words = rng.sample(words_by_subject[subject], 2)
        stays_on_subject = rng.random() < _ON_SUBJECT_SHARE
        words.append(rng.choice(words_by_subject[subject] if stays_on_subject else all_words))
        text = rng.choice(_FRAMES).format(*words, number)
        day = date(2025, 1, 1) + timedelta(365 * number // count)
        yield {"id": str(number), "date": str(day), "text": text, "label": subject}


if __name__ == "__main__":
    write(records(int(sys.argv[1])), Path(sys.argv[2]))
