"""The Python equal of each command. Import these names from `judgeflow`.

The command line is made from these functions, so importing them loads nothing: each imports what it runs.
"""
