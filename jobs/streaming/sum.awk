# The reducer: lines come sorted by word, so a new word ends the total of the last.
function flush() { if (word != "") printf "%s\t%.0f\n", word, total }

BEGIN { FS = "\t" }
# Appending "" compares as text: to awk, 1 and 1.0 are otherwise equal.
$1 "" != word { flush(); word = $1 ""; total = 0 }
{ total += $2 }
END { flush() }
