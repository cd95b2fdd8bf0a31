"""`Segmenter` in the form that other frameworks take. Each module needs the extra of its name."""
