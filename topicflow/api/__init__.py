"""The library's calls. Heavy modules are imported only by the calls that need them."""
