"""The sole owner of the tables, their files and their locks. `store.Store` is the way in."""
