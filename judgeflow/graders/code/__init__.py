"""What code checks are made of: SQL for reading, extracting and comparing, and the rest in Python."""
