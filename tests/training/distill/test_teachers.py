"""Real teachers from Hugging Face and spaCy, the vote between them, and the text that they are given."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
import torch
from helpers import TINY, found, toy_texts, write_parquet

import tagbeam
from tagbeam import TagbeamError
from tagbeam.pipeline.sources.scanned import Reading
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.tags import Prediction, TagSet
from tagbeam.training.distill import teachers, transformer_teacher, unlabelled_text

transformers = pytest.importorskip("transformers")
TAGS = ("O", "B-PER", "I-PER")


def save_bert(folder, kind):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "##a", "##b"]
    transformers.BertTokenizer({piece: at for at, piece in enumerate(pieces)}, model_max_length=12).save_pretrained(
        folder
    )
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    torch.manual_seed(0)
    model = kind(transformers.BertConfig(vocab_size=9, id2label=dict(enumerate(TAGS)), initializer_range=1.0, **sizes))
    model.save_pretrained(folder)
    return model.eval()


def test_each_word_takes_the_tag_of_its_first_piece(tmp_path, monkeypatch):
    monkeypatch.setattr(transformer_teacher, "has_fast_bfloat16", lambda device: False)
    model = save_bert(tmp_path, transformers.BertForTokenClassification)
    words = ["ab", "", "b", "aab", *["abab"] * 9]
    prediction = teachers.load_teacher(str(tmp_path), "cpu").predict(
        Sentences.encode(pa.array(words), np.array([0, 4, 13]))
    )
    best = model(torch.tensor([[2, 5, 8, 6, 5, 7, 8, 3]])).logits[0].softmax(dim=-1).max(dim=-1)
    assert prediction.tags[:4].tolist() == [best.indices[1], 0, best.indices[3], best.indices[4]]
    assert prediction.marginals[[0, 2, 3]] == pytest.approx(best.values[[1, 3, 4]].tolist(), abs=1e-4)
    assert (prediction.marginals[4:] < 1).all()  # the words past the model's length were labelled too


def test_a_model_without_a_tagging_head_is_refused(tmp_path):
    save_bert(tmp_path, transformers.BertModel)
    with pytest.raises(TagbeamError, match="not trained for token classification"):
        teachers.load_teacher(str(tmp_path), "cpu")


def test_the_vote():
    tag_sets = [TagSet("spans", TAGS), TagSet("spans", ("O", "B-PERSON", "I-PERSON"))]
    tag_sets.append(TagSet("spans", (*TAGS, "B-DRUG", "B-DAY")))
    ballots = [[1, 2, 0, 1, 0], [1, 2, 0, 0, 0], [1, 0, 4, 0, 3]]
    names = [{"PER": "PER"}, {"PERSON": "PER"}, {"PER": "PER", "DRUG": "DRUG", "DAY": "O"}]
    panel = teachers.Panel([SimpleNamespace(tag_set=tag_set) for tag_set in tag_sets], names)
    predictions = [Prediction(np.array(tags), np.full(5, 0.9), np.ones(5)) for tags in ballots]
    verdict = panel.vote(predictions, Sentences.encode(pa.array(list("abcde")), np.array([0, 5])))
    assert [panel.tag_set.names[tag] for tag in verdict] == ["B-PER", "I-PER", "O", "O", "B-DRUG"]


def save_ruler(folder, language, phrases):
    pipeline = pytest.importorskip("spacy").blank(language)
    pipeline.add_pipe("entity_ruler").add_patterns(
        [{"pattern": text, "label": label} for text, label in phrases.items()]
    )
    pipeline.to_disk(folder)
    return folder


def test_a_spacy_pipeline_teaches_under_other_names(tmp_path):
    teacher = save_ruler(tmp_path / "ruler", "en", {"Anna Berg": "PERSON", "Paris": "GPE", "Monday": "DATE"})
    (tmp_path / "text.txt").write_text("\n".join(toy_texts(150)), "utf-16")
    options = {"lines": True, "encoding": "utf-16", "rename": ["ruler:GPE=LOC", "DATE=O"], "epochs": 4, **TINY}
    student = tagbeam.load(tagbeam.distill(tmp_path / "text.txt", tmp_path / "m", teacher=teacher, **options))
    assert student.labels == ("LOC", "PERSON")
    assert found(student.label("Anna Berg lives in Paris.")) == [("PERSON", "Anna Berg"), ("LOC", "Paris")]


def test_spacy_reads_unspaced_text_without_spaces(tmp_path):
    teacher = teachers.load_teacher(save_ruler(tmp_path, "zh", {"杭州": "GPE"}), "cpu")
    spans, _ = teacher.annotate(Sentences.encode(pa.array(list("好在杭州住杭州")), np.array([0, 1, 7])))
    assert (spans.starts.tolist(), spans.ends.tolist()) == ([2, 5], [4, 7])


def test_a_large_input_is_sampled_throughout_without_repeats(tmp_path, monkeypatch):
    monkeypatch.setattr(unlabelled_text, "DEFAULT_TOKENS", 300)
    for name in "abc":
        write_parquet(
            tmp_path / "in" / f"{name}.parquet",
            {"text": ["Accept all cookies"] * 500 + [f"Ask {name}{n} now" for n in range(100)]},
        )
    sample = unlabelled_text.read_sentences(
        str(tmp_path / "in"), tmp_path / "m", Reading(), None, None, TokenizerSettings()
    )
    middles = sample.words.take(sample.tokens[1::3]).to_pylist()
    assert len(middles) == len(set(middles)) == 100
    assert min(sum(word[0] == name for word in middles) for name in "abc") > 20
