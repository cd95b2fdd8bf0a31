"""Choosing a reply to a conversation, or drafting one: `reply`, and `train --replies`."""
