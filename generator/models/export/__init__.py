"""A model as one ONNX graph, which a live site runs in the browser."""
