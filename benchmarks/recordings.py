"""What the picture adds to the segmenter on synthetic talks, and how long a recording takes.

    python benchmarks/recordings.py picture FOLDER [--documents N]
    python benchmarks/recordings.py time FILE

FOLDER holds segment corpora as JSON Lines. `time` speaks the start of FILE's first document, and needs espeak-ng.
"""

import argparse
import os
import re
import tempfile
import time
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from statistics import fmean

import numpy as np
import talks
from corpora import corpora, print_table, read

import topicflow
from topicflow.config import Config
from topicflow.readers.recordings import VISION_MODEL
from topicflow.readers.recordings.frames import Frames
from topicflow.readers.recordings.picture import Picture
from topicflow.readers.sources import read_documents
from topicflow.segmentation.chunker import Chunker
from topicflow.segmentation.evaluate import boundary_scores
from topicflow.segmentation.methods.attention import AttentionSegmenter
from topicflow.segmentation.methods.attention.picture import PICTURE_PREFIX, FrameAttention, picture_changes
from topicflow.segmentation.methods.kernel import KernelSegmenter
from topicflow.segmentation.methods.protocol import Limits
from topicflow.segmentation.request import Request
from topicflow.segmentation.resources import Resources
from topicflow.segmentation.training.picture import AlignedTalk, adapt_attention

# The moving footage lasts this long, and is looped for longer talks.
FOOTAGE_SECONDS = 900

# The timed recording has this many characters of speech: about three minutes.
TIMED_CHARACTERS = 2500


def frames_of(pictures, folder):
    """Write pictures as a video, and read its frames as `segment` does."""
    return Picture(talks.write_video(folder / "talk.mp4", pictures), VISION_MODEL).frames


def looped(frames, seconds):
    """Repeat some frames until they last this long."""
    period = frames.seconds[-1] + np.diff(frames.seconds).mean()
    repeats = int(seconds // period) + 1
    times = np.concatenate([frames.seconds + period * repeat for repeat in range(repeats)])
    return Frames(times, np.tile(frames.vectors, (repeats, 1)))


def as_talks(records, folder):
    """Return each record's units with times and slides. A talk has no paragraphs."""
    timed = []
    for record in records:
        kept = {name: record[name] for name in ("id", "units", "speakers") if name in record}
        timed.append(kept | {"start_seconds": talks.start_times(record["units"])[:-1]})
    documents = list(read_documents(timed, Config().input))
    chunker = Chunker(Resources(Config(), Request(titles=False), cache=True), [document.text for document in documents])
    all_units = []
    for seed, (record, document) in enumerate(zip(records, documents, strict=True)):
        slides = talks.slides(record["units"], record["boundaries"], document.start_seconds, seed)
        all_units.append(replace(chunker.units_of(document), frames=frames_of(slides, folder)))
    return all_units


def adapted_to(all_units):
    """Return the segmenter with its attention over frames adapted to these talks, with no labels."""
    learned = adapt_attention([AlignedTalk.of(units) for units in all_units], 200, 0)
    learned["encoder"] = np.frombuffer(all_units[0].encoder.encode(), np.uint8)
    segmenter = AttentionSegmenter()
    segmenter.tensors = segmenter.tensors | {PICTURE_PREFIX + name: array for name, array in learned.items()}
    return segmenter


def cuts_by_method(all_units, footage, still):
    """Return each method's boundaries for each talk."""
    segmenter = AttentionSegmenter()

    def cut(frames_by_talk, method=segmenter):
        pairs = zip(all_units, frames_by_talk, strict=True)
        return [method.cut(replace(units, frames=frames), Limits()).boundaries for units, frames in pairs]

    own = [units.frames for units in all_units]
    seen = [FrameAttention({}).seen(units, units.frames) for units in all_units]
    pictures_alone = [replace(units, vectors=vectors) for units, vectors in zip(all_units, seen, strict=True)]
    ends = [units.start_seconds[-1] for units in all_units]
    return {
        "Text": cut([None] * len(own)),
        "Slides": cut(own),
        "Slides, adapted": cut(own, adapted_to(all_units)),
        "Every change of slide": [np.flatnonzero(picture_changes(vectors)).tolist() for vectors in seen],
        "Frames, by `kernel`": [KernelSegmenter().cut(units, Limits()).boundaries for units in pictures_alone],
        "Still": cut([still] * len(own)),
        "Footage": cut([looped(footage, end) for end in ends]),
        "Another talk's slides": cut([looped(other, end) for other, end in zip([*own[1:], own[0]], ends, strict=True)]),
    }


def picture(arguments, folder):
    """Print each corpus's Pk with each kind of picture."""
    footage = frames_of(talks.footage(FOOTAGE_SECONDS, 0), folder)
    _, image = next(talks.footage(1, 0))
    still = frames_of(((second, image) for second in range(60)), folder)
    rows = []
    for name, path in corpora([arguments.path]).items():
        records = read(path)[: arguments.documents]
        by_method = cuts_by_method(as_talks(records, folder), footage, still)
        row = [name]
        for all_cuts in by_method.values():
            pairs = zip(records, all_cuts, strict=True)
            row.append(boundary_scores([(len(each["units"]), each["boundaries"], cuts) for each, cuts in pairs])["pk"])
        rows.append(row)
    _, *columns = zip(*rows, strict=True)
    print_table(["Corpus", *by_method], [*rows, ["Mean", *map(fmean, columns)]])


def timing(arguments, folder):
    """Print the seconds that a minute of recording takes, with the models loaded and nothing cached."""
    record = read(Path(arguments.path))[0]
    n_units = int(np.cumsum([len(unit) for unit in record["units"]]).searchsorted(TIMED_CHARACTERS))
    units = record["units"][:n_units]
    samples, rate, times = talks.speech(units)
    with_slides = talks.write_video(folder / "slides.mkv", talks.slides(units, [], times, 0), samples, rate)
    with_footage = talks.write_video(folder / "footage.mkv", talks.footage(times[-1], 0))
    steps = {
        "Speech": lambda: topicflow.ingest(with_slides).text[0],
        "Slides": lambda: Picture(with_slides, VISION_MODEL).frames,
        "Moving footage": lambda: Picture(with_footage, VISION_MODEL).frames,
    }
    os.environ["TOPICFLOW_CACHE"] = str(folder / "warming")
    topicflow.ingest(talks.write_video(folder / "short.mkv", samples=samples[: 5 * rate], rate=rate))
    steps["Slides"]()
    os.environ["TOPICFLOW_CACHE"] = str(folder / "empty")
    rows = []
    for name, step in steps.items():
        started = time.perf_counter()
        result = step()
        rows.append([name, f"{(time.perf_counter() - started) / times[-1] * 60:.1f}"])
        if name == "Speech":
            heard = result
    print_table(["Work", "Seconds for each minute"], rows)
    words = [re.findall(r"\w+", text.lower()) for text in (" ".join(units), heard)]
    print(f"Agreement with the spoken words: {SequenceMatcher(None, *words, autojunk=False).ratio():.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["picture", "time"])
    parser.add_argument("path")
    parser.add_argument("--documents", type=int, default=12, help="the most of each corpus")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"picture": picture, "time": timing}[arguments.task](arguments, Path(folder))


if __name__ == "__main__":
    main()
