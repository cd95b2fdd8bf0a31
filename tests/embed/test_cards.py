"""What is done with GPUs, on stand-ins: cards that compute on the CPU, and torch's `meta` device."""

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import talks
import torch
import transformers
from planted import corpus, long_document, records
from sentence_transformers import SentenceTransformer
from tiny_models import save_chat_model, save_encoder, save_tiny_bert, word_piece_tokenizer

import topicflow
from topicflow import ConfigError
from topicflow.coding.sentiment.named import NamedClassifier
from topicflow.config import build_config
from topicflow.embed import devices, hub
from topicflow.embed import encoder as encoding
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.torch_backend import Replica, TorchBackend
from topicflow.evaluation.metrics.attention import WordAttention
from topicflow.evaluation.metrics.cpmi import MaskedModel
from topicflow.llm.pretrained import load_pretrained
from topicflow.models.clustering import neighbours
from topicflow.pipeline.executors import local
from topicflow.readers.recordings import models, picture, speech
from topicflow.readers.sources import read_documents

TEXTS = [text[:60] for text in corpus(8)[0]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("encoder")
    save_encoder(path, seed=35, max_tokens=256)
    return str(path)


@pytest.fixture(scope="module")
def expected(folder):
    return SentenceTransformer(folder, device="cpu").encode(TEXTS, normalize_embeddings=True)


@pytest.fixture
def cards(monkeypatch):
    """The machine's cards, at first none. A model that is moved to one stays on the CPU, and `on_move` is called."""
    machine = SimpleNamespace(names=[], on_move=lambda model, device: None)
    real_search = neighbours.nearest_with_torch

    def move(model, device):
        if device != "cpu":
            machine.on_move(model, device)
        return model

    monkeypatch.setattr(devices, "_may_have_gpu", lambda: bool(machine.names))
    monkeypatch.setattr(devices, "_visible_gpus", lambda: machine.names)
    monkeypatch.setattr(devices, "_start", lambda device: "")
    monkeypatch.setattr(SentenceTransformer, "to", move)
    monkeypatch.setattr(neighbours, "nearest_with_torch", lambda *arguments: real_search(*arguments[:-1], "cpu"))
    return machine


def before_each_batch(monkeypatch, watch):
    real_forward = Replica._forward

    def forward(replica, texts, token_ids):
        watch(replica, texts)
        return real_forward(replica, texts, token_ids)

    monkeypatch.setattr(Replica, "_forward", forward)


def test_four_cards_work_at_once_in_a_run_while_more_is_tokenised(folder, cards, monkeypatch, no_cached_vectors):
    cards.names = [f"cuda:{number}" for number in range(4)]
    # Parts and batches keep the proportion that they really have.
    monkeypatch.setattr(local, "_PART_CHARACTERS", local._PART_CHARACTERS // 50)
    monkeypatch.setattr(encoding, "_MIN_BATCH_CHARACTERS", encoding._MIN_BATCH_CHARACTERS // 50)
    tokenised = threading.Semaphore(0)
    real_encode = TorchBackend.encode
    monkeypatch.setattr(TorchBackend, "encode", lambda *call: (tokenised.release(), real_encode(*call))[1])

    def wait_for_the_next_part():
        # One part has eight batches.
        assert all(tokenised.acquire(timeout=30) for _ in range(9))

    all_four = threading.Barrier(4, action=wait_for_the_next_part, timeout=30)
    used = set()

    def hold_each_card_until_all_work(replica, texts):
        if replica.device not in used:
            used.add(replica.device)
            all_four.wait()

    before_each_batch(monkeypatch, hold_each_card_until_all_work)
    project = topicflow.run(corpus(30)[0], encoder=folder, topics=4)
    assert used == set(cards.names)
    assert project.documents.topic.notna().all()


@pytest.mark.download
@pytest.mark.slow
@pytest.mark.parametrize(("made_on", "moved_to"), [([], ["cuda:0"]), (["cuda:0"], [])], ids=["to a GPU", "to a CPU"])
def test_a_project_moves_and_embeds_nothing_again(made_on, moved_to, cards, encoded, monkeypatch, tmp_path, cache):
    def use_an_empty_cache(name):
        (tmp_path / name).mkdir()
        (tmp_path / name / "encoders").symlink_to(cache / "encoders")
        monkeypatch.setenv("TOPICFLOW_CACHE", str(tmp_path / name))

    # Half precision is very slow on some processors.
    real_load = hub.load_model
    monkeypatch.setattr(hub, "load_model", lambda *name, **options: real_load(*name, device="cpu"))
    texts = corpus(8)[0]
    rows = records([*texts, long_document(["cooking", "football"], 20)[0]])
    cards.names = made_on
    use_an_empty_cache("first")
    first = topicflow.run(rows, tmp_path / "project", topics=4, settings={"embed.student": "long"})
    assert first.info["resolved"]["encoder"]["variant"] == ("full" if made_on else "int8")

    cards.names = moved_to
    use_an_empty_cache("second")
    on_cards = []
    before_each_batch(monkeypatch, lambda replica, batch: on_cards.extend(batch))
    encoded.clear()
    topicflow.run(rows, first.path, topics=4, settings={"embed.student": "long", "embed.threads": 1})
    project = topicflow.load(first.path)
    new_texts = corpus(1, seed=3)[0]
    project.refresh(records(new_texts, "later"))
    assert not set(texts) & set(encoded)
    assert set(new_texts) <= set(on_cards if moved_to else encoded)
    assert bool(on_cards) == bool(moved_to)
    assert project.assign(rows).topic.tolist() == first.documents.topic.tolist()


def test_a_card_gets_one_copy_in_half_precision_with_exact_rotary_frequencies(cards, tmp_path, monkeypatch):
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=word_piece_tokenizer(), pad_token="[PAD]")
    sizes = {"hidden_size": 32, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    transformers.LlamaModel(transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    reference = SentenceTransformer(str(tmp_path), device="cpu", truncate_dim=8)
    reference.save(str(tmp_path), create_model_card=False)
    loaded = []
    real_load = hub.load_model

    def load(*arguments, **options):
        assert not any(earlier() for earlier in loaded)
        loaded.append(weakref.ref(model := real_load(*arguments, **options)))
        return model

    monkeypatch.setattr(hub, "load_model", load)
    cards.names = ["cuda:0"]
    encoder = SentenceEncoder(str(tmp_path))
    np.testing.assert_allclose(encoder.encode(TEXTS), reference.encode(TEXTS, normalize_embeddings=True), atol=5e-3)
    model = loaded[-1]()
    assert {parameter.dtype for parameter in model.parameters()} == {torch.float16}
    assert torch.equal(model[0].auto_model.rotary_emb.inv_freq, reference[0].auto_model.rotary_emb.inv_freq)


def run_out_of_memory(*arguments):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")


@pytest.mark.parametrize(
    ("hook", "note"),
    [
        (lambda *call: call[-1] * 1e6, "overflows in half precision"),
        (run_out_of_memory, "cuda:0 has too little memory for one text"),
        (None, "cuda:0 has too little memory for the encoder"),
    ],
)
def test_a_fault_on_a_card_leads_to_the_unrounded_weights(folder, expected, cards, caplog, hook, note):
    def spoil(model, device):
        if model.dtype == torch.float16:
            model[0].auto_model.encoder.layer[0].output.register_forward_hook(hook)

    cards.names = ["cuda:0"]
    cards.on_move = spoil if hook else run_out_of_memory
    np.testing.assert_allclose(SentenceEncoder(folder).encode(TEXTS), expected, atol=1e-6)
    assert note in caplog.text


def test_mps_is_used_from_one_thread(folder, cards, monkeypatch):
    threads = []
    cards.names = ["mps"]
    cards.on_move = lambda model, device: threads.append(threading.get_ident())
    before_each_batch(monkeypatch, lambda replica, texts: threads.append(threading.get_ident()))
    monkeypatch.setattr(neighbours, "nearest_with_torch", lambda *arguments: threads.append(threading.get_ident()))
    encoder = SentenceEncoder(folder)
    with ThreadPoolExecutor(3) as pool:
        vectors, *_ = pool.map(encoder.encode, [TEXTS] * 3)
    with neighbours.searching_on("mps"):
        neighbours.nearest(vectors, 3)
    assert len(threads) == 1 + 3 + 1
    assert len(set(threads)) == 1


def old_driver(*arguments, **options):
    raise RuntimeError("The NVIDIA driver on your system is too old (found version 11040). Please update it.")


@pytest.mark.parametrize(
    ("n_counted", "cause"),
    [
        (0, "torch cannot use this machine's NVIDIA GPU (install a build of torch for CUDA, from pytorch.org)"),
        (2, "torch cannot use cuda:0, cuda:1 (The NVIDIA driver on your system is too old (found version 11040))"),
    ],
)
def test_a_card_that_goes_unused_gets_one_line(folder, monkeypatch, caplog, n_counted, cause):
    real_ones = torch.ones

    def ones(*size, **options):
        return (old_driver if "cuda" in str(options.get("device")) else real_ones)(*size, **options)

    monkeypatch.setattr(devices, "_has_nvidia_card", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: n_counted)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", ones)
    topicflow.run(TEXTS, encoder=folder, topics=2, settings={"embed.backend": "torch"})
    assert [line for line in caplog.messages if "torch" in line] == [f"Using the CPU, since {cause}."]
    with pytest.raises(ConfigError) as refusal:
        devices.choose_devices("cuda")
    assert cause in str(refusal.value)


@pytest.mark.parametrize(("status", "is_present"), [(0, True), (803, True), (100, False), (34, False)])
def test_a_driver_with_no_card_is_not_taken_for_one(monkeypatch, status, is_present):
    monkeypatch.setattr(devices.ctypes, "CDLL", lambda name: SimpleNamespace(cuInit=lambda flags: status))
    assert devices._has_nvidia_card() is is_present


def test_a_language_model_on_the_cpu_leaves_cuda_alone(tmp_path, monkeypatch):
    model = load_pretrained(save_chat_model(tmp_path), "cpu")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    for name in "get_rng_state", "manual_seed_all":
        monkeypatch.setattr(torch.cuda, name, old_driver)
    assert len(model.write([5, 6, 7], 3, lambda tokens: False)) == 3


@pytest.fixture
def meta_card(cards, monkeypatch):
    """One card, which is torch's `meta` device. A model can be moved there, and cannot compute."""
    cards.names = ["cuda:0"]
    real_move = torch.nn.Module.to
    monkeypatch.setattr(torch.nn.Module, "to", lambda model, to: real_move(model, "meta" if to == "cuda:0" else to))


@pytest.mark.parametrize(("wanted", "expected"), [("auto", "meta"), ("cpu", "cpu")])
def test_the_language_model_and_the_scorers_go_to_the_device(meta_card, folder, tmp_path, wanted, expected):
    bert = save_tiny_bert(tmp_path / "masked", with_head=True)
    save_tiny_bert(tmp_path / "sentiment", with_head=False)
    transformers.BertForSequenceClassification(bert.config).save_pretrained(tmp_path / "sentiment")
    loaded = [
        load_pretrained(save_chat_model(tmp_path / "chat"), wanted).model,
        MaskedModel(str(tmp_path / "masked"), wanted)._tokenizer_and_model[1],
        NamedClassifier(str(tmp_path / "sentiment"), wanted)._tokenizer_and_model[1],
        WordAttention(lambda: SentenceEncoder(folder), wanted)._transformer,
    ]
    assert [model.device.type for model in loaded] == [expected] * 4


class ReachedError(BaseException):
    """Ends a call at a model, with the kinds of device that the model and its input are on."""


@pytest.mark.parametrize(("wanted", "expected"), [("auto", "meta"), ("cpu", "cpu")])
def test_the_models_of_recordings_follow_embed_device(meta_card, project, tmp_path, monkeypatch, wanted, expected):
    class Network(torch.nn.Linear):
        generation_config = None
        device = property(lambda self: self.weight.device)

        def forward(self, **inputs):
            raise ReachedError({value.device.type for value in [self, *inputs.values()] if hasattr(value, "device")})

        generate = forward

    monkeypatch.setattr(models, "load_part", lambda *arguments, **options: (Network(1, 1), {"missing_keys": []}))
    monkeypatch.setattr(speech, "load_part", lambda *arguments: transformers.WhisperFeatureExtractor())
    settings = {"embed.device": wanted, "input.speech_model": str(tmp_path), "input.vision_model": str(tmp_path)}
    noise = np.random.default_rng(0).integers(-9000, 9000, 32_000, np.int16)
    recording = talks.write_video(tmp_path / "talk.mp4", talks.footage(8, 0), noise)
    for read in topicflow.ingest, project.refresh:
        with pytest.raises(ReachedError, match=f"^{{'{expected}'}}$"):
            read(recording, settings=settings)

    recording.with_suffix(".srt").write_text("1\n00:00:00,000 --> 00:00:02,000\nHello.\n")
    (document,) = read_documents(recording, build_config(settings).input)
    with pytest.raises(ReachedError, match=f"^{{'{expected}'}}$"):
        _ = document.picture.frames
    picture._network.cache_clear()
