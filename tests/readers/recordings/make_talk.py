"""Write the synthetic spoken talk that the tests read. It needs espeak-ng.

PYTHONPATH=benchmarks python tests/readers/recordings/make_talk.py
"""

from pathlib import Path

import talks

SUBJECTS = [
    [
        "Today we start with baking bread.",
        "Mix the flour with water, salt and yeast.",
        "Let the dough rise for two hours.",
        "Then bake the bread in a very hot oven.",
        "Fresh bread tastes best with butter.",
    ],
    [
        "Now we turn to the planets.",
        "Jupiter is the largest planet that goes around the sun.",
        "A small telescope will show four of its moons.",
        "Mars is the red planet, and it has two moons.",
        "The stars are much further away than the planets.",
    ],
    [
        "Our last subject is football.",
        "Each football team has eleven players.",
        "The players try to kick the ball into the goal.",
        "The referee stops the game after ninety minutes.",
        "The team with more goals wins the match.",
    ],
]

if __name__ == "__main__":
    units = [sentence for subject in SUBJECTS for sentence in subject]
    samples, rate, times = talks.speech(units)
    talks.write_video(
        Path(__file__).parents[2] / "fixtures/talk.mkv", talks.slides(units, [5, 10], times, 1), samples, rate
    )
