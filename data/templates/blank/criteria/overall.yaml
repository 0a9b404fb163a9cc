# yaml-language-server: $schema=../.judgeflow/schemas/criterion.json
# People and judges answer this same rule. Editing it lapses trust, and sets the labels aside
# until `judgeflow labels carry` declares the edit to be wording only.
rule: |
  A run passes when it does what the user asked, correctly and completely.

# Optional. With categories, a grader must also agree with people on why a trace failed.
# `judgeflow themes` proposes some from your notes.
# categories: {success: pass, wrong-answer: fail, incomplete: fail}
