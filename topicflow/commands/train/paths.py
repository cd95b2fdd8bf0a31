"""Where training writes its results."""

from pathlib import Path

from topicflow.errors import ConfigError
from topicflow.outputs.suffixes import check_suffix
from topicflow.written import check_output


def check_weights_file(output: Path) -> None:
    """Refuse an output path that cannot be written, or would replace anything but an earlier file of weights."""
    is_another_kind_of_file = output.exists() and output.suffix != ".safetensors"
    if output.is_dir() or is_another_kind_of_file:
        raise ConfigError(f"{output} exists and is not a file of weights. Give a name that ends in .safetensors.")
    check_suffix(output, "weights", [".safetensors"])
    check_output(output)


def tuned_encoder_folder(output: Path) -> Path:
    """Return the folder for a fine-tuned encoder, which lies beside the segmenter's file of weights."""
    return output.with_name(f"{output.stem}-encoder")
