# US dollars per million tokens, from Anthropic's model and pricing pages.
# From third parties only: the 5-1 models, and cache reads of the 5-6 models.
as_of: 2026-12
models:
  claude-opus-5-6: {input: 4, output: 20, cache_read: 0.20}
  claude-sonnet-5-6: {input: 2, output: 10, cache_read: 0.10}
  claude-fable-5-2: {input: 8, output: 40, cache_read: 0.20}
  claude-mythos-5-2: {input: 8, output: 40, cache_read: 0.20}
  claude-opus-5-5: {input: 4, output: 20, cache_read: 0.20}
  claude-sonnet-5-5: {input: 2, output: 10, cache_read: 0.10}
  claude-haiku-5-5:
    input: 0.10
    output: 0.50
    cache_read: 0.01
    long_prompt: {above_tokens: 100000, input: 0.50, output: 2.50, cache_read: 0.05}
  claude-fable-5-1: {input: 10, output: 50, cache_read: 0.25}
  claude-mythos-5-1: {input: 10, output: 50, cache_read: 0.25}
  claude-fable-5: {input: 10, output: 50, cache_read: 1}
  claude-mythos-5: {input: 10, output: 50, cache_read: 1}
  claude-opus-5: {input: 5, output: 25, cache_read: 0.50}
  claude-sonnet-5: {input: 2, output: 10, cache_read: 0.20}
  claude-opus-4-8: {input: 5, output: 25, cache_read: 0.50}
  claude-opus-4-7: {input: 5, output: 25, cache_read: 0.50}
  claude-opus-4-6: {input: 5, output: 25, cache_read: 0.50}
  claude-sonnet-4-6: {input: 3, output: 15, cache_read: 0.30}
  claude-haiku-4-5: {input: 1, output: 5, cache_read: 0.10}
  claude-haiku-4-5-20251001: {input: 1, output: 5, cache_read: 0.10}
  claude-opus-4-5: {input: 5, output: 25, cache_read: 0.50}
  claude-opus-4-5-20251101: {input: 5, output: 25, cache_read: 0.50}
