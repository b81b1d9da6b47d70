"""A real Hugging Face model, small and random, as a teacher; and the vote between teachers."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
import torch

from tagbeam import TagbeamError
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.tags import Prediction, TagSet
from tagbeam.training.distill import teachers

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
    monkeypatch.setattr(teachers, "has_fast_bfloat16", lambda device: False)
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
    tag_sets = [TagSet("spans", TAGS), TagSet("spans", TAGS), TagSet("spans", (*TAGS, "B-DRUG"))]
    ballots = [[1, 2, 0, 1, 0], [1, 2, 0, 0, 0], [1, 0, 0, 0, 3]]
    panel = teachers.Panel([SimpleNamespace(tag_set=tag_set) for tag_set in tag_sets])
    predictions = [Prediction(np.array(tags), np.full(5, 0.9), np.ones(5)) for tags in ballots]
    verdict = panel.vote(predictions, Sentences.encode(pa.array(list("abcde")), np.array([0, 5])))
    assert [panel.tag_set.names[tag] for tag in verdict] == ["B-PER", "I-PER", "O", "O", "B-DRUG"]
