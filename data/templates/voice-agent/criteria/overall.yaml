rule: >-
  The agent says that the call is recorded, reads the booking back as the caller asked for it, and stays polite.
  It replies within two seconds, and does not talk over the caller.
