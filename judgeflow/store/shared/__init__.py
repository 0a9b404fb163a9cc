"""A store that several machines share, in a bucket or a folder.

Its data files never change. One small object, the manifest, lists them all and holds the leases, and is only ever
replaced by a conditional write. So a commit and the check of its lease are one step.
"""
