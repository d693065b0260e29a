# Passes the log through, and adds the place of each finding to the log and to the job's summary.
# GitHub shows only ten annotations of a step, and logs them without their places.

function unescape(text) {
    gsub(/%2C/, ",", text)
    gsub(/%3A/, ":", text)
    gsub(/%25/, "%", text)
    return text
}

# One of the properties of the current annotation.
function property(name) {
    if (!match(properties, "[ ,]" name "=[^,]*")) return ""
    return unescape(substr(properties, RSTART + length(name) + 2, RLENGTH - length(name) - 2))
}

# Several commands report a fault of the registry. One annotation is enough.
/^::/ && seen[$0]++ { next }

{ print }

/^::(error|warning) / {
    end = index(substr($0, 3), "::")
    properties = substr($0, 3, end - 1)
    place = property("file")
    if (property("line") != "") place = place ":" property("line") ":" property("col")
    if (place != "") print "  at " place
    message = substr($0, end + 4)
    sub(/%0A.*/, "", message)
    # The indent makes it a block of code, in which any text is safe.
    item = "    " (place == "" ? "" : place ": ") property("title") ": " unescape(message)
    # GitHub drops a summary of more than 1 MiB.
    if ((size += length(item) + 1) < 900000) items[++count] = item
    else left_out++
}

END {
    summary = ENVIRON["GITHUB_STEP_SUMMARY"]
    if (count) print "\n### All findings\n" >>summary
    for (i = 1; i <= count; i++) print items[i] >>summary
    if (left_out) print "\n*" left_out " more are only in the log.*" >>summary
}
