"""The entry point of `python -m topicflow`."""

from topicflow.cli import main

main()
