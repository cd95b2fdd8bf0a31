"""How much the words of a project's topics attend to one another."""

from pathlib import Path

import numpy as np

from topicflow.commands.assign import Predictor
from topicflow.metrics.attention import topic_attention
from topicflow.outputs.report import figures
from topicflow.outputs.report.page import check_page_path, write_page
from topicflow.outputs.tables import Rows, rounded
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.factories import project_chat
from topicflow.pipeline.sampling import draw_sample
from topicflow.pipeline.stages.score import evidence_for

_COLUMNS = ["topic", "name", "other_topic", "other_name", "ratio", "pairs"]


def explain_attention(predictor: Predictor, output: Path | None, progress: Progress) -> Rows:
    """Return a row for each two topics whose words met often enough, and write a heat map of them to `output`."""
    if output:
        check_page_path(output, predictor.manifest.source_paths)
    topics, config = predictor.topics, predictor.config
    sample = draw_sample(Corpus.of_version(predictor.folder, predictor.manifest), topics, config.model)
    chat = project_chat(predictor.folder, config, progress)
    evidence = evidence_for(topics, sample, config, predictor.manifest.settled, chat, progress)
    found = topic_attention(evidence.topics, evidence.texts, evidence.attention, seed=evidence.seed)

    live = topics.assigner.live
    rows = []
    for first, second in np.argwhere(~np.isnan(found.ratios)):
        values = [live[first].id, live[first].name, live[second].id, live[second].name]
        values += [float(found.ratios[first, second]), int(found.pairs[first, second])]
        rows.append(rounded(dict(zip(_COLUMNS, values, strict=True))))
    if output:
        figure = figures.topic_attention(rows, [{"topic": topic.id, "name": topic.name} for topic in live])
        write_page(output, "attention.html", title="Do a topic's words attend to each other?", figure=figure)
    return Rows(_COLUMNS, rows)
