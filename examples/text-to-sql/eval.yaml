# Text to SQL from a benchmarks folder. The questions and the "model" are made up.
# benchmarks/config.yaml gives the fields and the system prompt.
dataset: benchmarks
models:
  - {label: stand-in, command: [awk, -f, model.awk], depends_on: [model.awk]}
metrics: [sql_match]
