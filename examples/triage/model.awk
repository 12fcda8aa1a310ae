# Stands in for a model, so that the example needs no key. It follows the prompt's
# rules, lines like "- refund: money, reimburse", and the first that fits wins.
/^- / { rules[++count] = substr($0, 3) }
sub(/^Ticket: /, "") { ticket = tolower($0) }

END {
    for (i = 1; i <= count; i++) {
        split(rules[i], rule, ": ")
        gsub(/, /, "|", rule[2])
        if (ticket ~ rule[2]) { print rule[1]; exit }
    }
    print "other"
}
