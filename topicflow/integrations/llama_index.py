"""A LlamaIndex node parser."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field, PrivateAttr

from topicflow.integrations import segment_metadata, segmenter_options
from topicflow.segmentation.segment import Segmenter

try:
    from llama_index.core.node_parser import NodeParser
    from llama_index.core.node_parser.node_utils import build_nodes_from_splits
    from llama_index.core.schema import BaseNode, MetadataMode, TextNode
    from llama_index.core.utils import get_tokenizer
except ImportError as error:
    raise ImportError("The node parser needs LlamaIndex. Run: pip install 'topicflow[llama-index]'") from error


class TopicflowNodeParser(NodeParser):
    """Splits documents at their headings and changes of topic.

    It takes the arguments of `NodeParser`, and those of `topicflow.Segmenter`, with titles off by default.
    `chunk_size` and `chunk_overlap` count LlamaIndex's own tokens. A node's text is a slice of its document. Of the
    metadata that is added, only `context` is embedded with it. The ceiling counts all the metadata that is embedded.
    """

    options: dict[str, Any] = Field(default_factory=dict, description="The arguments of topicflow.Segmenter.")
    _segmenter: Segmenter = PrivateAttr()

    def __init__(self, **arguments: Any) -> None:
        fields = {name: value for name, value in arguments.items() if name in type(self).model_fields}
        options = {name: value for name, value in arguments.items() if name not in fields}
        fields["options"] = fields.get("options", {}) | options
        # `to_dict` stores only the name of this function, which cannot be called.
        if isinstance(fields.get("id_func"), dict):
            del fields["id_func"]
        super().__init__(**fields)
        self._segmenter = Segmenter(**segmenter_options(self.options, _llama_index_tokens))

    @classmethod
    def from_defaults(cls, **arguments: Any) -> Self:
        """Make a parser, as LlamaIndex's own are often made."""
        return cls(**arguments)

    @classmethod
    def class_name(cls) -> str:
        """Return the name under which LlamaIndex stores this component."""
        return "TopicflowNodeParser"

    def _parse_nodes(self, nodes: Sequence[BaseNode], show_progress: bool = False, **kwargs: Any) -> list[BaseNode]:
        """Return a node for each chunk of each of these."""
        texts = [node.get_content(MetadataMode.NONE) for node in nodes]
        prefixes = [self._embedded_prefix(node) for node in nodes]
        parsed: list[BaseNode] = []
        for source, all_segments in zip(nodes, self._segmenter.segment_texts(texts, prefixes), strict=True):
            segments = [segment for segment in all_segments if segment["text"].strip()]
            chunks = build_nodes_from_splits([segment["text"] for segment in segments], source, id_func=self.id_func)
            for chunk, segment in zip(chunks, segments, strict=True):
                self._describe(chunk, segment, source)
            parsed += chunks
        return parsed

    def _embedded_prefix(self, source: BaseNode) -> str:
        """Return all that LlamaIndex embeds with a chunk of this source, but for the chunk's text and context."""
        if not self.include_metadata:
            return ""
        (empty,) = build_nodes_from_splits([""], source)
        empty.metadata = {"context": ""} | source.metadata
        return empty.text_template.format(metadata_str=empty.get_metadata_str(MetadataMode.EMBED), content="")

    def _describe(self, node: TextNode, segment: dict[str, Any], source: BaseNode) -> None:
        """Give a node its segment's offsets and metadata. The source's own metadata is never replaced."""
        node.start_char_idx = segment["start"]
        node.end_char_idx = segment["end"]
        if "vector" in segment:
            node.embedding = segment["vector"]
        if not self.include_metadata:
            return
        added = {name: value for name, value in segment_metadata(segment).items() if name not in source.metadata}
        unread = [name for name in added if name != "context"]
        node.metadata = node.metadata | added
        node.excluded_embed_metadata_keys = [*node.excluded_embed_metadata_keys, *unread]
        node.excluded_llm_metadata_keys = [*node.excluded_llm_metadata_keys, *unread]

    def _postprocess_parsed_nodes(self, nodes: list[BaseNode], parent_doc_map: dict[str, Any]) -> list[BaseNode]:
        """Keep the exact offsets, which the base class replaces by searching for each node's text."""
        offsets = [(node, node.start_char_idx, node.end_char_idx) for node in nodes if isinstance(node, TextNode)]
        processed = super()._postprocess_parsed_nodes(nodes, parent_doc_map)
        for node, start, end in offsets:
            node.start_char_idx = start
            node.end_char_idx = end
        return processed


def _llama_index_tokens(text: str) -> list[Any]:
    return get_tokenizer()(text)
