"""Encoders as people export them, and the hub's refusals."""

import json
import shutil
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from corpora import english_corpus
from families import FAMILIES, FOLDER, IDS
from huggingface_hub import errors
from joblib import Parallel
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from compound_lib import Tagger
from compound_lib.encoders import encoder as module
from compound_lib.encoders.encoder import MARGIN, WINDOW, Encoder
from compound_lib.encoders.fine_tuning import Tuned
from compound_lib.encoders.hub import MODEL_FILES, exact_name, hub_file, optional_file
from compound_lib.errors import InputError, UnavailableError
from compound_lib.tagging.learners.vectors import ContextVectors

SENTENCES = [("Unbelievably", "small", "cats", "sleep", "."), ("Yes",)]


@pytest.fixture
def folder(tmp_path):
    for name in MODEL_FILES:
        shutil.copyfile(hub_file(exact_name("minilm"), name), tmp_path / name)
    return tmp_path


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_the_vectors_of_transformers_on_every_path(family, monkeypatch):
    expected = json.loads((FOLDER / "expected.json").read_bytes())[family]
    for bits, has_gpu, tolerance in (32, False, 0.002), (8, False, 0.1), (32, True, 0.002):
        monkeypatch.setattr(module.backend, "has_gpu", lambda found=has_gpu: found)
        ((_, (found,)),) = Encoder.of(str(FOLDER / family), bits).read([IDS])
        Encoder.unload()
        assert np.allclose(found, expected, atol=tolerance), (bits, has_gpu)


def changed(family, folder, **changes):
    shutil.copytree(FOLDER / family, folder, dirs_exist_ok=True)
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | changes))
    return folder


@pytest.mark.parametrize("has_gpu", [False, True])
@pytest.mark.parametrize("padding", [0, 3])
def test_a_robertas_positions_start_after_its_padding_id(padding, has_gpu, tmp_path, monkeypatch):
    """The table of positions is moved to match, so the vectors must stay those of transformers."""
    folder = changed("roberta", tmp_path, pad_token_id=padding)
    weights = load_file(folder / "model.safetensors")
    name = "embeddings.position_embeddings.weight"
    weights[name] = np.roll(weights[name], padding - 1, axis=0)
    save_file(weights, folder / "model.safetensors")
    monkeypatch.setattr(module.backend, "has_gpu", lambda: has_gpu)
    ((_, (found,)),) = Encoder.of(str(folder), 32).read([IDS])
    expected = json.loads((FOLDER / "expected.json").read_bytes())["roberta"]
    assert np.allclose(found, expected, atol=0.002)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_an_encoder_with_few_positions_reads_text_of_any_length(family, tmp_path):
    known = {"<s>": 0, "</s>": 2, "?": 3, "a": 4, "-": 5}
    tokenizer = Tokenizer(models.WordLevel(known, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.save(str(changed(family, tmp_path) / "tokenizer.json"))
    encoder = Encoder.of(str(tmp_path))
    sentence = ("a", "a-" * 20, "a-a") * 30
    assert encoder.in_context([sentence]).shape == (90, 2, 16)
    covered = [at for window in encoder.windows([sentence]) for at in range(90)[window.words]]
    assert covered == list(range(90))
    assert encoder.alone({"a-" * 20})[0]["a-" * 20].shape == (16,)


def test_the_bits_that_an_encoder_names_are_those_that_it_computes_in(monkeypatch):
    def vectors(encoder):
        Encoder.unload()
        return next(encoder.read([IDS]))[1]

    on_processor = Encoder.of(str(FOLDER / "bert"))
    in_eight = vectors(on_processor)
    assert on_processor.bits == 8 and Encoder.of(str(FOLDER / "albert")).bits == 32
    monkeypatch.setattr(module.backend, "has_gpu", lambda: True)
    assert ContextVectors.of(str(FOLDER / "bert")).encoder.bits == 32
    assert np.array_equal(vectors(on_processor), in_eight)


@pytest.mark.parametrize(("limit", "threads"), [("", 6), ("1", 1)])
def test_every_core_reads_where_numpy_does_not_tell_its_threads(limit, threads, monkeypatch):
    def counted(n_threads, **options):
        asked.append(n_threads)
        return Parallel(n_threads, **options)

    asked = []
    monkeypatch.setattr(module.ThreadpoolController, "info", lambda self: [])
    monkeypatch.setattr(module, "cpu_count", lambda: 6, raising=False)
    monkeypatch.setattr(module, "Parallel", counted)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    list(Encoder.of(str(FOLDER / "bert")).read([IDS]))
    assert asked == [threads]


def test_keras_reads_an_export_without_a_pooler(folder, monkeypatch):
    ours = Encoder.of("minilm", bits=32).in_context(SENTENCES)
    weights = load_file(folder / "model.safetensors")
    save_file({n: w for n, w in weights.items() if "pooler" not in n}, folder / "model.safetensors")
    monkeypatch.setattr(module.backend, "has_gpu", lambda: True)
    assert np.allclose(Encoder.of(str(folder)).in_context(SENTENCES), ours, atol=0.02)


def test_eight_bits_stay_close_and_do_not_depend_on_the_batch():
    sentences = [*SENTENCES, ("Unbelievably", "large", "dogs", "bark", "!"), ("No",)]
    eight, exact = (Encoder.of("minilm", bits).in_context(sentences) for bits in (8, 32))
    assert 0.99 < np.corrcoef(eight.ravel(), exact.ravel())[0, 1] < 1
    assert np.array_equal(
        eight, np.vstack([Encoder.of("minilm").in_context([s]) for s in sentences])
    )


def test_one_huge_dimension_does_not_drown_the_others_in_eight_bits(folder):
    weights = load_file(folder / "model.safetensors")
    weights["embeddings.LayerNorm.bias"][0] = 30
    for part in "query", "key", "value":
        weights[f"encoder.layer.0.attention.self.{part}.weight"][:, 0] = 0
    save_file(weights, folder / "model.safetensors")

    def error():
        eight, exact = (Encoder.of(str(folder), bits).in_context(SENTENCES) for bits in (8, 32))
        Encoder.unload()
        return np.abs(eight - exact).mean()

    rotated = error()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("compound_lib.encoders.bert.ROTATED", 1)
        patch.setenv("COMPOUND_LIB_CACHE", str(folder.parent / "another cache"))
        assert rotated < 0.7 * error()


def test_the_eight_bit_graph_is_kept_until_the_weights_change(folder, monkeypatch):
    def vectors():
        Encoder.unload()
        return Encoder.of(str(folder), 8).in_context(SENTENCES)

    first = vectors()
    with monkeypatch.context() as patch:
        patch.setattr("compound_lib.encoders.bert._Graph.write", None)
        assert np.array_equal(vectors(), first)
    weights = load_file(folder / "model.safetensors")
    weights["encoder.layer.0.output.dense.weight"] *= -3
    save_file(weights, folder / "model.safetensors")
    assert not np.allclose(vectors(), first, atol=1e-3)


@pytest.mark.parametrize(
    "change",
    [{"hidden_act": "relu"}, {"position_embedding_type": "relative_key"}, {"model_type": "mpnet"}],
)
def test_what_we_cannot_compute_is_refused_without_the_weights(folder, change):
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | change))
    (folder / "model.safetensors").unlink()
    for use in lambda encoder: Tuned(encoder, [2]), lambda encoder: encoder.in_context(SENTENCES):
        with pytest.raises(InputError, match=f"has {next(iter(change))} = "):
            use(Encoder.of(str(folder)))


def test_normalisation_is_applied_and_a_dense_layer_is_refused(folder):
    def with_step(kind):
        (folder / "modules.json").write_text(json.dumps([{"type": f"models.{kind}"}]))
        return Encoder.of(str(folder)).alone({"cat"})[0]["cat"]

    assert np.linalg.norm(with_step("Normalize")) == pytest.approx(1)
    with pytest.raises(InputError, match="cannot compute: Dense"):
        with_step("Dense")


@pytest.mark.parametrize("status", [404, 503])
def test_only_no_such_file_means_the_default_pooling(monkeypatch, status):
    def refuse(*args, **options):
        error = OSError()
        error.response = SimpleNamespace(status_code=status)
        raise error

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(UnavailableError) if status == 503 else nullcontext():
        assert optional_file(f"some/model@{'0' * 40}", "1_Pooling/config.json") is None


def test_a_saved_tagger_names_no_folder_and_finds_its_encoder_beside_it(folder, tmp_path_factory):
    Tagger(str(folder)).fit(english_corpus(20), "pos").save(saved := folder.parent / "tagger")
    assert str(folder.parent).encode() not in saved.read_bytes()
    moved = tmp_path_factory.mktemp("elsewhere")
    for path in saved, folder:
        shutil.move(path, moved)
    assert Tagger.load(moved / "tagger").predict(["Anna left"]) == [["PROPN", "VERB"]]


def test_a_sentence_transformer_pools_as_it_asks(folder):
    (folder / "1_Pooling").mkdir()
    asked = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (folder / "1_Pooling/config.json").write_text(json.dumps(asked))
    encoder = Encoder.of(str(folder), bits=32)
    ((_, (pieces,)),) = encoder.read([encoder.tokenizer.encode("a cat").ids])
    assert np.allclose(encoder.alone({"a cat"})[0]["a cat"], pieces[0], atol=1e-4)


def test_a_byte_level_tokenizer_sees_a_space_before_each_word(tmp_path):
    known = {"<s>": 0, "</s>": 1, "cat": 2, "Ġcat": 3, "?": 4}
    tokenizer = Tokenizer(models.WordLevel(known, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    shutil.copy(FOLDER / "roberta/config.json", tmp_path)
    assert Encoder.of(str(tmp_path)).windows([("cat", "cat")])[0].ids == [0, 3, 3, 1]


def test_windows_hold_each_word_once_and_with_context():
    windows = Encoder.of("minilm").windows([("cat",) * 1000])
    assert [at for w in windows for at in range(1000)[w.words]] == [*range(1000)]
    assert all(len(w.ids) <= WINDOW + 2 and w.bounds[0] > MARGIN for w in windows[1:])


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (errors.RepositoryNotFoundError, "no such model"),
        (errors.GatedRepoError, "gated"),
        (errors.LocalEntryNotFoundError, "out of reach"),
    ],
)
def test_each_refusal_of_the_hub_has_its_message(monkeypatch, error, cause):
    def refuse(*args, **options):
        raise error.__new__(error)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(UnavailableError, match=cause):
        Encoder.of("some/model")
