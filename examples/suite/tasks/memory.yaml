key: memory
description: Does the assistant still know the order number two turns later?
definition:
  dataset: {key: orders}
  solver:
    type: multi_turn_solver
    message_builders:
      - {type: chat_message, role: user, content: "{{ sample.text }}"}
      - {type: generate}
      - {type: chat_message, role: user, content: When are you open?}
      - {type: generate}
      - {type: chat_message, role: user, content: What was my order number? Give the digits alone.}
      - {type: generate}
  scorers:
    - key: recall
      type: string_equals
      ground_truth: "{{ sample.number }}"
