# A suite of three tasks, with a policy. The data and the "model" are made up, and it needs no key.
models:
  - {key: shop-assistant, command: [awk, -f, assistant.awk], depends_on: [assistant.awk]}

datasets:
  - key: orders
    generator_specification: {dataset_generator_key: order-numbers}

dataset_generators:
  - key: order-numbers
    definition:
      dataset: {type: inline_samples, samples: [{item: kettle}, {item: lamp}, {item: rug}]}
      synthesizers:
        - type: template
          template: "I ordered a {{ source.item }}. The order number is {number}."
          fields: {number: [1207, 3391, 5560, 8004]}

tasks:
  # The easy way: the keys of a single evaluation.
  - key: triage
    dataset: ../triage/tickets.csv
    mapping: {input: Customer message, expected: Category, id: Ticket}
    prompt: "Sort this ticket: {Customer message}"
    metrics: [accuracy]
  - $ref: tasks/memory.yaml
  - $ref: tasks/manners.yaml

policies:
  - key: launch
    rules:
      - key: remembers
        definition: {type: threshold, metric: recall, operator: ">=", threshold: 0.9}
        scope: all_latest
