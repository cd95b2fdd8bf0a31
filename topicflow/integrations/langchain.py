"""A LangChain text splitter."""

from copy import deepcopy
from typing import Any

from topicflow.integrations import segment_metadata
from topicflow.segmentation.chunking.context import with_context
from topicflow.segmentation.segment import Segmenter

try:
    from langchain_core.documents import Document
    from langchain_text_splitters import TextSplitter
except ImportError as error:
    raise ImportError("The text splitter needs LangChain. Run: pip install 'topicflow[langchain]'") from error

# The arguments that every LangChain splitter takes, and that `from_tiktoken_encoder` and the like pass on.
_OPTION_NAMES = {"chunk_size": "max_tokens", "chunk_overlap": "overlap", "length_function": "tokenizer"}


class TopicflowTextSplitter(TextSplitter):
    """Splits documents at their headings and changes of topic.

    Args:
        include_context: Whether a chunk's content starts with its context, as it should for embedding.
        titles: Whether to add a `title`, `summary` and `keywords` to each chunk's metadata.
        **options: The other arguments of `topicflow.Segmenter`, such as `max_tokens` and `overlap`. LangChain's
            `chunk_size`, `chunk_overlap` and `length_function` stand for those two and `tokenizer`. As in LangChain,
            a `chunk_size` with no tokenizer counts characters.

    """

    def __init__(self, *, include_context: bool = True, titles: bool = False, **options: Any) -> None:
        super().__init__()
        self._include_context = include_context
        if "chunk_size" in options and "length_function" not in options:
            options.setdefault("tokenizer", len)
        options = {_OPTION_NAMES.get(name, name): value for name, value in options.items()}
        self._segmenter = Segmenter(titles=titles, **options)

    def split_text(self, text: str) -> list[str]:
        """Return the content of each of a text's chunks."""
        return [document.page_content for document in self.create_documents([text])]

    def create_documents(self, texts: list[str], metadatas: list[dict[Any, Any]] | None = None) -> list[Document]:
        """Return a document for each chunk, with its source's metadata, its offsets and its headings."""
        metadatas = metadatas or [{} for _ in texts]
        documents = []
        for segments, source_metadata in zip(self._segmenter.segment_texts(texts), metadatas, strict=True):
            for segment in segments:
                if not segment["text"].strip():
                    continue
                content = with_context(segment["context"] if self._include_context else "", segment["text"])
                offsets = {"start_index": segment["start"], "end_index": segment["end"]}
                metadata = segment_metadata(segment) | deepcopy(source_metadata) | offsets
                documents.append(Document(page_content=content, metadata=metadata))
        return documents
