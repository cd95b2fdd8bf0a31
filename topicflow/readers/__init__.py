"""Reading files, folders, lists and DataFrames as documents.

`sources.read_documents` is the way in. It finds the files (`finding`), has the reader for each format turn them into
records (`formats`), and makes documents of the records (`records`).
"""
