"""Synthetic talks: slides, moving footage and speech for a segmented text, and writing them as a video."""

import io
import random
import re
import subprocess
import textwrap
import wave
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

WIDTH = 448
HEIGHT = 252

# About 150 words a minute.
CHARACTERS_PER_SECOND = 15

# The slide changes at this share of the boundaries, and this many times within a topic on average.
BOUNDARY_CHANGES = 0.7
CHANGES_WITHIN_TOPIC = 3

# A speaker turns the slide within this many seconds of starting the sentence.
JITTER_SECONDS = 1.0


def start_times(units):
    """When each unit starts, and last of all when the talk ends."""
    return np.cumsum([0, *(0.5 + len(unit) / CHARACTERS_PER_SECOND for unit in units)]).round(2).tolist()


def slide_starts(n_units, boundaries, rng):
    """Draw the units at which a slide appears."""
    starts = {0, *(boundary for boundary in boundaries if rng.random() < BOUNDARY_CHANGES)}
    for first, end in pairwise([0, *boundaries, n_units]):
        inner = range(first + 1, end)
        starts.update(unit for unit in inner if rng.random() < CHANGES_WITHIN_TOPIC / max(len(inner), 4))
    return sorted(starts)


def slides(units, boundaries, times, seed):
    """Yield each slide's time and image. All have one look, and bullet points from their passage with no heading."""
    rng = random.Random(seed)
    paper = tuple(rng.randint(215, 255) for _ in range(3))
    ink = tuple(rng.randint(0, 90) for _ in range(3))
    font = ImageFont.load_default(rng.randint(15, 20))
    seconds = 0.0
    for first, end in pairwise([*slide_starts(len(units), boundaries, rng), len(units)]):
        image = Image.new("RGB", (WIDTH, HEIGHT), paper)
        canvas = ImageDraw.Draw(image)
        canvas.rectangle([0, 0, WIDTH, 18], fill=ink)
        words = re.findall(r"\w{4,}", " ".join(units[first:end])) or ["..."]
        for line in range(rng.randint(3, 5)):
            point = textwrap.shorten(" ".join(rng.choices(words, k=rng.randint(2, 5))), 44, placeholder="")
            canvas.text((24, 40 + 40 * line), f"- {point}", fill=ink, font=font)
        if first:
            seconds = max(seconds + 0.5, times[first] + rng.uniform(-JITTER_SECONDS, JITTER_SECONDS))
        yield seconds, image


def footage(seconds, seed):
    """Yield a frame a second of drifting shapes, with a cut to another scene about every 40 seconds."""
    rng = np.random.default_rng(seed)
    for second in range(int(seconds)):
        if second == 0 or rng.random() < 1 / 40:
            colours = rng.integers(0, 255, (9, 3)).tolist()
            places = rng.random((8, 2)) * (WIDTH, HEIGHT)
        places += rng.normal(0, 4, places.shape)
        image = Image.new("RGB", (WIDTH, HEIGHT), tuple(colours[8]))
        for (x, y), colour in zip(places, colours, strict=False):
            ImageDraw.Draw(image).ellipse([x - 40, y - 30, x + 40, y + 30], fill=tuple(colour))
        yield second, image


def speech(units):
    """Speak the units with espeak-ng. Return the 16-bit samples, their rate, and what `start_times` does."""
    parts = []
    for unit in units:
        spoken = subprocess.run(["espeak-ng", "--stdout", "-s", "150"], input=unit.encode(), capture_output=True)
        with wave.open(io.BytesIO(spoken.stdout)) as file:
            rate = file.getframerate()
            parts.append(np.frombuffer(file.readframes(10**9), np.int16))
    return np.concatenate(parts), rate, (np.cumsum([0, *map(len, parts)]) / rate).tolist()


def write_video(path, pictures=(), samples=None, rate=16_000, captions=None):
    """Write (seconds, image) pairs, 16-bit samples and the track of a caption file, or any of those, as a recording."""
    pictures = iter(pictures)
    picture = next(pictures, None)
    with av.open(str(path), "w") as container:
        video = _video_stream(container) if picture else None
        audio = container.add_stream("libopus", 16_000, layout="mono", bit_rate=12_000) if samples is not None else None
        if captions:
            _copy_captions(captions, container)
        while picture:
            frame = av.VideoFrame.from_image(picture[1])
            frame.time_base = Fraction(1, 1000)
            frame.pts = int(1000 * picture[0])
            container.mux(video.encode(frame))
            picture = next(pictures, None)
        if audio:
            frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
            frame.sample_rate = rate
            frame.pts = 0
            container.mux(audio.encode(frame))
        for stream in filter(None, (video, audio)):
            container.mux(stream.encode())
    return path


def _video_stream(container):
    stream = container.add_stream("libx264", width=WIDTH, height=HEIGHT, options={"preset": "veryfast", "bf": "0"})
    stream.codec_context.time_base = Fraction(1, 1000)
    return stream


def _copy_captions(path, container):
    with av.open(str(path)) as source:
        stream = container.add_stream_from_template(source.streams.subtitles[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                container.mux(packet)
