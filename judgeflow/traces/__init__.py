"""A trace: its messages, its attachments and its numbered transcript."""
