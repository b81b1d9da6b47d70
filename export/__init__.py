"""From a model folder to one ONNX file."""
