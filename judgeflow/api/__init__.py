"""The Python equal of each command. Import these names from `judgeflow`.

A method imports what it runs, so that `status` and `sql` do not wait for the rest.
"""
