"""Choosing a reply to a conversation, and asking a language model to draft one."""
