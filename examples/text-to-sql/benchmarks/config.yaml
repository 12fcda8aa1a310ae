# `eval-action remap` rewrites field_map and input_serializer, and keeps all else.
field_map:
  input: "input"
  expected_output: "sql"
input_serializer: "json_to_string"

system_prompt: |-
  You get {"schema": ..., "question": ...}. Reply with one SQL query alone, with no code fence.
