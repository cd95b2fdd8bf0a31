"""What a user takes away: tables, statistics, workbooks and digests. `export.py` lists them."""
