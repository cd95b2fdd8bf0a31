"""Where and how the stages run: in this process or on Ray, with caching and progress."""
