# A Python function, rated by a judge. The handbook and the questions are made up.
#
#   python3 stand_in_judge.py eval-action run
#
# The stand-in is no model. It only counts words, so that this runs with no key.
dataset: questions.csv
mapping: {input: question, expected: answer}
models:
  - {label: rag, python: "rag:answer", depends_on: [rag.py, handbook.txt]}
metrics:
  - name: llm_judge
    label: correct
    rubric: Give {max_score} if the answer states the expected fact, and {min_score} if it does not.
    model: {id: openai/stand-in, base_url: $STAND_IN_JUDGE}
    # For a real judge, put this line in place of the one above, set OPENAI_API_KEY, and use `eval-action run` alone.
    # model: openai/gpt-6-luna
