key: manners
description: Does the assistant thank a customer for an order?
definition:
  dataset: {key: orders}
  solver:
    type: single_turn_solver
    input_builder:
      type: chat_completion
      input_messages:
        - {role: user, content: "{{ sample.text }}"}
  scorers:
    - key: thanks
      type: string_equals
      value: "{{ 'thank' in trace.get_last_assistant_text() | lower }}"
      ground_truth: "True"
