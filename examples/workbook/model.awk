# Stands in for a model, so that the example needs no key. It answers in a sentence, as models do.
{ ticket = ticket " " tolower($0) }

END {
    if (ticket ~ /password|sign in|locked|email address/) queue = "account"
    else if (ticket ~ /return|send it back|exchange/) queue = "returns"
    else if (ticket ~ /charge|invoice|payment|voucher/) queue = "billing"
    else queue = "delivery"
    print "This belongs in " queue "."
}
