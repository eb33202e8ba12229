"""Past the papers: a network that learns whichever identity rule it hears."""
