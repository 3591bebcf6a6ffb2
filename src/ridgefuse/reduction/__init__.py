"""Maps from many inputs to the few coordinates that the output depends on."""
