"""Reading files, folders, lists and DataFrames as documents."""
