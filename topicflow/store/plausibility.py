"""Telling whether a file is whole when there is no checksum for it, as in a project of format 1."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from safetensors import SafetensorError
from safetensors.numpy import load_file

# An encoder's vector has next to no exact zeros, unless it is all zeros. This many mean that bytes were wiped.
_ZEROS_OF_A_WIPED_VECTOR = 32


def looks_whole(path: Path) -> bool:
    """Return whether a stored file can be read to its end, and shows no sign of damage."""
    try:
        match path.suffix:
            case ".parquet":
                with pq.ParquetFile(path, page_checksum_verification=True) as file:
                    file.read()
            case ".arrow":
                with pa.OSFile(str(path)) as file:
                    return _vectors_look_whole(pa.ipc.open_file(file).read_all())
            case ".json":
                json.loads(path.read_bytes())
            case ".safetensors":
                load_file(path)
    except (OSError, ValueError, pa.ArrowException, SafetensorError):
        return False
    return True


def _vectors_look_whole(table: pa.Table) -> bool:
    table.validate(full=True)
    n_vectors = len(table["piece_starts"].combine_chunks().flatten())
    if not n_vectors:
        return True
    vectors = table["vectors"].combine_chunks().flatten().to_numpy().reshape(n_vectors, -1)
    zeros = np.count_nonzero(vectors == 0, axis=1)
    is_partly_wiped = (zeros >= _ZEROS_OF_A_WIPED_VECTOR) & (zeros < vectors.shape[1])
    return not is_partly_wiped.any()
