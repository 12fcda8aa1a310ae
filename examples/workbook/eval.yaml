# Ticket triage from a workbook, as a support team might keep it. The tickets and the "model" are made up.
# The sheet has a title above its header, and columns that the evaluation does not use.
dataset: {path: tickets.xlsx, sheet: Tickets}
mapping:
  id: Ticket
  input: Message
  context: Subject
  expected: Queue
  answer_delimiter: "|"  # "billing | returns" accepts either
  slices: [Channel]
  must_pass: Must pass
prompt: "Subject: {Subject}\n\n{Message}"
models:
  - {label: stand-in, command: [awk, -f, model.awk], depends_on: [model.awk]}
metrics:
  - {name: accuracy, labels: [account, billing, delivery, returns]}
