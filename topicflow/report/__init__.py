"""The HTML report, the figures that it shares with notebooks, and `serve`."""
