"""`explain`: tracing a topic or a cut back through attention, and showing what cleaning hid."""
