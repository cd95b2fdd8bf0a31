"""The adapters, inside the real frameworks."""

import pickle

import pytest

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
