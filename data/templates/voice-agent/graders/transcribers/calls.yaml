# The synthetic calls hold tones and not speech, and this stand-in reads those.
provider: python
model: stand_in.py:transcribe
depends_on: phrases.txt
channels: [user, assistant]

# For real calls, replace the first three keys with one of these:
#
# provider: whisper  # on this machine, with the `whisper` extra
# model: openai/whisper-small
#
# provider: openai-compatible  # with OPENAI_API_KEY, or a base_url
# model: gpt-transcribe
