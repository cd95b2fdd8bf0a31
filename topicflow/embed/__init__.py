"""Text embeddings from sentence-transformers models.

`encoder` is the entry point, and `cache` stores its vectors. `hub` finds and loads a model, and one of three back
ends runs it: `onnx_backend` on a CPU, `torch_backend` on a GPU, or `static` with no transformer. A `student` is
taught by an encoder, on one corpus. An `outside` encoder is the user's own object, or a `hosted` model.
"""
