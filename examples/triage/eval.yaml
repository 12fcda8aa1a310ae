# A pull request that has reworded the prompt. The tickets and the "model" are made up.
dataset: tickets.csv
mapping: {input: Customer message, expected: Category, id: Ticket, slices: [Category]}
prompt:
  system: !include prompts/pull-request.txt
  user: "Ticket: {Customer message}"
models:
  - {label: stand-in, command: [awk, -f, model.awk], depends_on: [model.awk]}
metrics: [accuracy]
