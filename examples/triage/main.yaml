# The same evaluation on main. A run of this config wrote baseline.json.
dataset: tickets.csv
mapping: {input: Customer message, expected: Category, id: Ticket, slices: [Category]}
prompt:
  system: !include prompts/main.txt
  user: "Ticket: {Customer message}"
models:
  - {label: stand-in, command: [awk, -f, model.awk], depends_on: [model.awk]}
metrics: [accuracy]
