# Stands in for a model, so that the example needs no key. It knows a few kinds of question, and no filter.
# It writes in lower case, which sql_match does not hold against it.
/^[{]"schema"/ {
    split($0, parts, "\"")
    split(parts[4], schema, " ")
    table = schema[3]
    question = tolower(parts[8])
    sub(/[.?]$/, "", question)
    column = words[split(question, words, " ")]
}

END {
    if (question ~ /^how many/) what = "count(*)"
    else if (question ~ /total/) what = "sum(" column ")"
    else if (question ~ /average/) what = "avg(" column ")"
    else if (question ~ /highest/) what = "max(" column ")"
    else if (question ~ /different/) what = "distinct " column
    else what = column
    print "select " what " from " table ";"
}
