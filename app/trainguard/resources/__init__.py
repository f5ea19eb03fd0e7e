"""What the objects are: narrow typed views, the table of kinds, and what controllers make of them."""
