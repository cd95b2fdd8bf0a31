"""Language models behind one interface: a local one, or any OpenAI-compatible endpoint.

`chat.Chat` is the entry point. Its back ends are `local` and `endpoint`, and `headings` has the prompts for names.
"""
