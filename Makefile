PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint .venv/constraints.txt
# cpu, cuda12 or cuda13. They overwrite each other, so remove .venv to change it.
RUNTIME ?= cpu
# torch brings the cuDNN for CUDA 13, which writes the same files as the one for CUDA 12.
TORCH_cpu := distill,
TORCH_cuda13 := distill,
# The GPU wheel is pinned at its last release for CUDA 12. For CUDA 13 it takes the CPU wheel's version.
PIN_cuda13 := /^onnxruntime-gpu=/d; s/^onnxruntime=/onnxruntime-gpu=/

.PHONY: demo test lint cuda

demo: .venv/runtime
	$(BIN)/python examples/make_sample.py build/demo/sample.parquet
	$(BIN)/tagbeam label build/demo/sample.parquet build/demo/labelled --overwrite
	$(BIN)/tagbeam tag - < examples/sample.txt
	$(BIN)/tagbeam report build/demo/labelled

test: .venv/tools
	$(BIN)/python -m pytest

# mypy and import-linter cannot follow the package mapping in pyproject.toml, so they read a tree of links.
lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed/tagbeam
	ln -s "$(CURDIR)"/tagbeam/* $(foreach part,schemas pipeline training export,"$(CURDIR)/$(part)") build/typed/tagbeam/
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p tagbeam
	cd build/typed && ../../$(BIN)/lint-imports --config ../../pyproject.toml --no-cache --no-logo

# Both steps skip themselves where there is no GPU. What needs torch runs only with RUNTIME=cuda13.
cuda: .venv/tools
	$(BIN)/python -m pytest tests/pipeline/annotators/test_cuda.py
	$(BIN)/python -m benchmarks.cuda

.venv/runtime: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	sed '$(PIN_$(RUNTIME))' constraints.txt > .venv/constraints.txt
	$(INSTALL) --editable '.[$(RUNTIME)]'
	touch $@

.venv/tools: .venv/runtime requirements-dev.txt
	$(INSTALL) --editable '.[$(RUNTIME),$(TORCH_$(RUNTIME))gcp,delta,iceberg]' --requirement requirements-dev.txt
	touch $@
