"""What a user takes away: tables, exports, chapters and the report."""
