"""One epoch of the paper's architecture in Flair's own environment: python flair_peer.py FILE BATCH

Prints the seconds that the steps took.
"""

import sys
import time
from pathlib import Path

import torch
from flair.data import Corpus, Dictionary
from flair.datasets import ColumnDataset
from flair.embeddings import CharacterEmbeddings, OneHotEmbeddings, StackedEmbeddings
from flair.models import SequenceTagger

sentences, batch = list(ColumnDataset(Path(sys.argv[1]), {0: "text", 1: "ner"})), int(sys.argv[2])
corpus = Corpus(sentences, sentences[:1], sentences[:1])
characters = Dictionary()
for character in Path(sys.argv[1]).read_text():
    characters.add_item(character)
words = OneHotEmbeddings.from_corpus(corpus, min_freq=1, embedding_length=100).requires_grad_(False)
embeddings = StackedEmbeddings([words, CharacterEmbeddings(characters, char_embedding_dim=50, hidden_size_char=64)])
labels = corpus.make_label_dictionary("ner", add_unk=False)
tagger = SequenceTagger(embeddings, labels, "ner", hidden_size=128, reproject_embeddings=False).train()
optimiser = torch.optim.Adam([parameter for parameter in tagger.parameters() if parameter.requires_grad])

started = time.perf_counter()
for at in range(0, len(sentences), batch):
    optimiser.zero_grad()
    tagger.forward_loss(sentences[at : at + batch])[0].backward()
    optimiser.step()
    for sentence in sentences[at : at + batch]:
        sentence.clear_embeddings()
print(time.perf_counter() - started)
