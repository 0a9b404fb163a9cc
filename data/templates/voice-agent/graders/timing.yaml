kind: timing
channels: [user, assistant]  # left, then right
max_reply_delay: 2
max_silence: 5
max_talk_over: 0.5
