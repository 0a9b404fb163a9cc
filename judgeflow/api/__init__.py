"""The Python equal of each command. Import these names from `judgeflow`."""
