"""The one reader of message shapes. Tables, every importer and `engine.evaluate` go through it."""
