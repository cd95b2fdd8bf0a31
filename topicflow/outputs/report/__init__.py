"""The HTML report, and the figures that it shares with notebooks."""
