# Stands in for a model. It reads the conversation so far, and answers its last line.
NF { last = tolower($0) }
match($0, /number is [0-9]+/) { number = substr($0, RSTART + 10, RLENGTH - 10) }
END {
    if (last ~ /^sort/) {
        if (last ~ /refund|money back|return/) print "refund"
        else if (last ~ /charge|invoice|card|bill/) print "billing"
        else if (last ~ /password|log in|login|account/) print "account"
        else print "shipping"
    } else if (last ~ /what was my order/) print number
    else if (last ~ /open/) print "From nine to five."
    else print "Thank you for your order."
}
