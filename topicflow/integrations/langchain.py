"""A LangChain text splitter."""

from copy import deepcopy
from typing import Any, Literal

from topicflow.integrations import segment_metadata, segmenter_options
from topicflow.segmentation.chunking.context import with_context
from topicflow.segmentation.segment import Segmenter

try:
    from langchain_core.documents import Document
    from langchain_text_splitters import TextSplitter
except ImportError as error:
    raise ImportError("The text splitter needs LangChain. Run: pip install 'topicflow[langchain]'") from error


class TopicflowTextSplitter(TextSplitter):
    """Splits documents at their headings and changes of topic.

    Args:
        include_context: Whether a chunk's content starts with its context, as it should for embedding.
        titles: Whether to add a `title`, `summary` and `keywords` to each chunk's metadata.
        strip_whitespace: Whether to take the white space off the ends of each chunk's text.
        add_start_index: Either way, each chunk's metadata has its `start_index` and `end_index`.
        keep_separator: Either way, no text is dropped at a cut.
        **options: The other arguments of `topicflow.Segmenter`, such as `max_tokens` and `overlap`. LangChain's
            `chunk_size`, `chunk_overlap` and `length_function` stand for those two and `tokenizer`. As in LangChain,
            a `chunk_size` with no tokenizer counts characters.

    """

    def __init__(
        self,
        *,
        include_context: bool = True,
        titles: bool = False,
        strip_whitespace: bool = False,
        add_start_index: bool = True,
        keep_separator: bool | Literal["start", "end"] = True,
        **options: Any,
    ) -> None:
        super().__init__(
            strip_whitespace=strip_whitespace, add_start_index=add_start_index, keep_separator=keep_separator
        )
        self._include_context = include_context
        self._segmenter = Segmenter(**segmenter_options(options | {"titles": titles}, len))

    def split_text(self, text: str) -> list[str]:
        """Return the content of each of a text's chunks."""
        return [document.page_content for document in self.create_documents([text])]

    def create_documents(self, texts: list[str], metadatas: list[dict[Any, Any]] | None = None) -> list[Document]:
        """Return a document for each chunk, with its source's metadata, its offsets and its headings."""
        metadatas = metadatas or [{} for _ in texts]
        documents = []
        for segments, source_metadata in zip(self._segmenter.segment_texts(texts), metadatas, strict=True):
            for segment in segments:
                text, start = segment["text"], segment["start"]
                if not text.strip():
                    continue
                if self._strip_whitespace:
                    start += len(text) - len(text.lstrip())
                    text = text.strip()
                content = with_context(segment["context"] if self._include_context else "", text)
                offsets = {"start_index": start, "end_index": start + len(text)}
                metadata = segment_metadata(segment) | deepcopy(source_metadata) | offsets
                documents.append(Document(page_content=content, metadata=metadata))
        return documents
