"""The adapters, inside the real frameworks."""

import pickle

import pytest

from topicflow import ConfigError

pytestmark = [pytest.mark.download, pytest.mark.slow]

SECTION = "## Refunds\n\nMoney comes back within a week. It goes to the same card.\n\n"
GUIDE = f"# Shop\n\nWe sell garden tools.\n\n{SECTION}{SECTION}"
STARTS = [0, GUIDE.index(SECTION), GUIDE.rindex(SECTION)]


def test_langchain_documents_have_context_offsets_and_their_source_metadata():
    pytest.importorskip("langchain_text_splitters")
    from langchain_core.documents import Document

    from topicflow.integrations.langchain import TopicflowTextSplitter

    sources = [Document(GUIDE, metadata={"source": "guide.md"}), Document(""), Document("README.md")]
    *chunks, last = TopicflowTextSplitter(max_tokens=50).transform_documents(sources)
    assert [chunk.metadata["start_index"] for chunk in chunks] == STARTS
    assert chunks[2].page_content == f"Shop > Refunds\n{SECTION}"
    assert chunks[2].metadata["headings"] == "Shop > Refunds"
    assert chunks[2].metadata["source"] == "guide.md"
    assert last.page_content == "README.md"
    assert "".join(TopicflowTextSplitter(include_context=False).split_text(GUIDE)) == GUIDE
    assert 30 < max(map(len, TopicflowTextSplitter(chunk_size=70, chunk_overlap=10).split_text(GUIDE))) <= 70

    standard = {"add_start_index": True, "strip_whitespace": True, "keep_separator": "end"}
    stripped = TopicflowTextSplitter(include_context=False, **standard).create_documents([f"  {GUIDE}"])
    assert stripped[-1].page_content == SECTION.strip()
    for chunk in stripped:
        assert chunk.page_content == f"  {GUIDE}"[chunk.metadata["start_index"] : chunk.metadata["end_index"]]


def test_llama_index_nodes_are_linked_slices_that_are_embedded_with_their_context():
    pytest.importorskip("llama_index.core")
    from llama_index.core import Document
    from llama_index.core.ingestion import IngestionPipeline
    from llama_index.core.schema import MetadataMode

    from topicflow.integrations.llama_index import TopicflowNodeParser

    parser = TopicflowNodeParser(max_tokens=50)
    source = Document(text=GUIDE, metadata={"file": "guide.md"})
    nodes = IngestionPipeline(transformations=[parser]).run(documents=[source])
    assert [node.start_char_idx for node in nodes] == STARTS
    assert all(node.text == GUIDE[node.start_char_idx : node.end_char_idx] for node in nodes)
    assert nodes[1].next_node.node_id == nodes[2].node_id
    assert nodes[2].ref_doc_id == source.doc_id
    embedded = nodes[2].get_content(MetadataMode.EMBED)
    assert embedded.count("Shop > Refunds") == 1
    assert "guide.md" in embedded
    assert source.excluded_embed_metadata_keys == []

    # A pipeline with several workers sends each a copy.
    for copy in pickle.loads(pickle.dumps(parser)), TopicflowNodeParser.from_dict(parser.to_dict()):
        assert [node.start_char_idx for node in copy.get_nodes_from_documents([source])] == STARTS


def test_a_llama_index_node_fits_the_ceiling_with_all_that_is_embedded_with_it():
    pytest.importorskip("llama_index.core")
    from llama_index.core import Document
    from llama_index.core.schema import MetadataMode
    from llama_index.core.utils import get_tokenizer

    from topicflow.integrations.llama_index import TopicflowNodeParser

    text = "# Shop\n\n## Refunds\n\n" + "Money comes back within a week. It goes to the same card. " * 12
    metadata = {"path": "/srv/manuals/2026/shop/guide-for-new-customers.md", "notes": "never embedded " * 100}
    sources = [Document(text=text, metadata=metadata, excluded_embed_metadata_keys=["notes"]), Document(text=text)]
    for ceiling, count, parser in [
        (
            64,
            lambda text: len(get_tokenizer()(text)),
            TopicflowNodeParser.from_defaults(chunk_size=64, chunk_overlap=8),
        ),
        (200, len, TopicflowNodeParser(max_tokens=200, tokenizer=len)),
    ]:
        for source in sources:
            nodes = parser.get_nodes_from_documents([source])
            assert "".join(node.text for node in nodes) == text
            assert 0.7 * ceiling < max(count(node.get_content(MetadataMode.EMBED)) for node in nodes) <= ceiling

    with pytest.raises(ConfigError, match="embed less metadata"):
        parser.get_nodes_from_documents([Document(text=text, metadata=metadata)])
