"""What every row goes through before it is shown to a model, in `run`, `refresh` and `assign` alike."""

from topicflow.pipeline.row_stage import StageBuilder
from topicflow.pipeline.stages.clean import clean
from topicflow.pipeline.stages.embed import embed
from topicflow.pipeline.stages.segment import segment
from topicflow.pipeline.stages.tokenize import tokenize

PREPARATION: list[StageBuilder] = [clean, tokenize, embed, segment]
