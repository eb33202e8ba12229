"""Reading users' text files and workbooks as rows of text. Stimuli, grammars and feature tables share it."""
